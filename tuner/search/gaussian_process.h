#pragma once

#include <memory>
#include <vector>

namespace tw::tuner::search {

/// An input of the regression, and what is believed of it before any data.
struct Column {
  bool is_label = false;     ///< Its values are only equal or not.
  float weight = 1;          ///< 1 / (length scale)^2, which is then learned.
  float slope = 0;           ///< Of a straight trend in this column.
  float slope_variance = 0;  ///< 0 for no trend.
};

/// Points, one after the other, with a number for each column.
using Points = std::vector<float>;

struct Prediction {
  float mean = 0;
  float deviation = 0;
};

/// Regression with a Matern 5/2 kernel, a learned length scale for each column, and straight trends.
class GaussianProcess {
 public:
  explicit GaussianProcess(const std::vector<Column>& columns);
  GaussianProcess(GaussianProcess&& other) noexcept;
  GaussianProcess& operator=(GaussianProcess&& other) noexcept;
  ~GaussianProcess();

  /// First takes `steps` towards the most probable length scales, signal and noise. With no steps, the leading points
  /// that the last fit had too cost nothing, and each other O(n^2). Far from all points, predictions return to
  /// `baseline` or thereabouts; `scale` is the targets' spread.
  void fit(const Points& points, const std::vector<double>& targets, double baseline, double scale, int steps);

  /// Until the next fit, acts as if these points had been seen to be as predicted.
  void assume(const Points& points);

  std::vector<Prediction> predict(const Points& points) const;
  /// O(n) a point, where `predict` is O(n^2).
  std::vector<float> means(const Points& points) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tw::tuner::search
