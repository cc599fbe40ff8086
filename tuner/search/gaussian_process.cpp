#include "tuner/search/gaussian_process.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <iterator>

namespace tw::tuner::search {
namespace {

using Eigen::ArrayXf;
using Eigen::ArrayXXf;
using Eigen::Index;
using Eigen::MatrixXf;
using Eigen::VectorXf;

/// A normal belief in the logarithm of a hyperparameter, and the state of its ascent by Rprop.
struct Hyperparameter {
  Hyperparameter(float expected, float spread) : centre(std::log(expected)), spread(spread), logarithm(centre) {}

  float value() const { return std::exp(logarithm); }

  /// `gradient` is that of the log likelihood by the logarithm.
  void climb(float gradient) {
    constexpr float kFarthest = 3;
    gradient -= (logarithm - centre) / (spread * spread);
    const float direction = gradient > 0 ? 1 : -1;
    stride = std::clamp(stride * (direction == last_direction ? 1.3F : 0.5F), 0.1F, 0.7F);
    last_direction = direction;
    logarithm = std::clamp(logarithm + direction * stride, centre - kFarthest * spread, centre + kFarthest * spread);
  }

  float centre;
  float spread;
  float logarithm;
  float stride = 0.6F;
  float last_direction = 0;
};

constexpr float kLeastNoise = 1e-3F;  // Keeps single precision enough.
constexpr float kOffsetVariance = 1;

}  // namespace

struct GaussianProcess::State {
  std::vector<Column> columns;
  std::vector<Hyperparameter> weights;
  Hyperparameter signal{1, 1};
  Hyperparameter noise{0.02F, 1.5F};
  double baseline = 0;
  double scale = 1;

  MatrixXf inputs;    ///< A row for each point.
  MatrixXf whitener;  ///< The inverse of the covariance's Cholesky factor.
  VectorXf alpha;     ///< The residuals times the covariance's inverse.

  Index width() const { return std::ssize(columns); }

  MatrixXf matrix_of(const Points& points) const {
    return Eigen::Map<const MatrixXf>(points.data(), width(), std::ssize(points) / width()).transpose();
  }

  /// Adds `weight` times each point's squared distance from `value` in one column.
  template <typename Sums>
  void add_distances(Sums&& sums, const MatrixXf& points, Index column, float value, float weight) const {
    const auto differences = points.col(column).array() - value;
    if (columns[column].is_label) {
      sums += weight * differences.abs().min(1.F);
    } else {
      sums += weight * differences.square();
    }
  }

  /// The weighted distances times the square root of 5, with a row for each of `many`.
  ArrayXXf radii(const MatrixXf& many, const MatrixXf& few) const {
    ArrayXf factors(width());
    for (Index column = 0; column < width(); ++column) factors[column] = 5 * weights[column].value();
    ArrayXXf squares = ArrayXXf::Zero(many.rows(), few.rows());
    for (Index point = 0; point < few.rows(); ++point) {
      for (Index column = 0; column < width(); ++column) {
        add_distances(squares.col(point), many, column, few(point, column), factors[column]);
      }
    }
    return squares.sqrt().min(25.F);  // Any farther, and products become slow denormal numbers.
  }

  ArrayXXf matern(const ArrayXXf& r) const { return signal.value() * (1 + r + r.square() * (1.F / 3)) * (-r).exp(); }

  MatrixXf with_trends(MatrixXf covariance, const MatrixXf& many, const MatrixXf& few) const {
    covariance.array() += kOffsetVariance;
    for (Index column = 0; column < width(); ++column) {
      const float variance = columns[column].slope_variance;
      if (variance > 0) covariance.noalias() += many.col(column) * (variance * few.col(column).transpose());
    }
    return covariance;
  }

  MatrixXf covariance(const MatrixXf& many, const MatrixXf& few) const {
    return with_trends(matern(radii(many, few)).matrix(), many, few);
  }

  VectorXf variances(const MatrixXf& points) const {
    VectorXf sums = VectorXf::Constant(points.rows(), signal.value() + kOffsetVariance);
    for (Index column = 0; column < width(); ++column) {
      sums += columns[column].slope_variance * points.col(column).cwiseAbs2();
    }
    return sums;
  }

  VectorXf trend(const MatrixXf& points) const {
    VectorXf sums = VectorXf::Zero(points.rows());
    for (Index column = 0; column < width(); ++column) sums += columns[column].slope * points.col(column);
    return sums;
  }

  float noise_variance() const { return kLeastNoise * (1 + signal.value()) + noise.value(); }

  void factor(MatrixXf covariance) {
    covariance.diagonal().array() += noise_variance();
    Eigen::LLT<MatrixXf> cholesky(covariance);
    for (float jitter = kLeastNoise; cholesky.info() != Eigen::Success; jitter *= 4) {
      covariance.diagonal().array() += jitter;
      cholesky.compute(covariance);
    }
    whitener.setIdentity(inputs.rows(), inputs.rows());
    cholesky.matrixL().solveInPlace(whitener);
  }

  void append(const MatrixXf& point) {
    const Index n = inputs.rows();
    const VectorXf shared = whitener * covariance(inputs, point).col(0);
    const float own = std::sqrt(std::max(variances(point)[0] - shared.squaredNorm(), 0.F) + noise_variance());
    const VectorXf row = whitener.transpose() * shared;
    whitener.conservativeResizeLike(MatrixXf::Zero(n + 1, n + 1));
    whitener.row(n).head(n) = row.transpose() / -own;
    whitener(n, n) = 1 / own;
    inputs.conservativeResize(n + 1, width());
    inputs.row(n) = point;
  }

  void solve(const VectorXf& residuals) {
    const VectorXf whitened = whitener * residuals;
    alpha = whitener.transpose() * whitened;
  }

  void climb(const VectorXf& residuals) {
    const ArrayXXf r = radii(inputs, inputs);
    const ArrayXXf smooth = matern(r);
    factor(with_trends(smooth.matrix(), inputs, inputs));
    solve(residuals);
    // The gradient by any hyperparameter is half the sum of `pull` times the covariance's derivative.
    MatrixXf pull = alpha * alpha.transpose();
    pull.noalias() -= whitener.transpose() * whitener;
    const ArrayXXf by_distance = pull.array() * (1 + r) * (-r).exp() * (signal.value() * -5 / 6);
    ArrayXf distances(inputs.rows());
    for (Index column = 0; column < width(); ++column) {
      float sum = 0;
      for (Index point = 1; point < inputs.rows(); ++point) {
        distances.setZero();
        add_distances(distances, inputs, column, inputs(point, column), 1);
        sum += (distances.head(point) * by_distance.col(point).head(point)).sum();
      }
      weights[column].climb(sum * weights[column].value());
    }
    signal.climb((pull.array() * smooth).sum() / 2);
    noise.climb(pull.trace() * noise.value() / 2);
  }
};

GaussianProcess::GaussianProcess(const std::vector<Column>& columns) : state_(std::make_unique<State>()) {
  state_->columns = columns;
  for (const Column& column : columns) state_->weights.emplace_back(column.weight, 1);
  state_->inputs.resize(0, state_->width());
}

GaussianProcess::GaussianProcess(GaussianProcess&& other) noexcept = default;
GaussianProcess& GaussianProcess::operator=(GaussianProcess&& other) noexcept = default;
GaussianProcess::~GaussianProcess() = default;

void GaussianProcess::fit(const Points& points, const std::vector<double>& targets, double baseline, double scale,
                          int steps) {
  constexpr Index kMostAppended = 16;
  State& state = *state_;
  state.baseline = baseline;
  state.scale = scale;
  const MatrixXf inputs = state.matrix_of(points);
  VectorXf residuals = -state.trend(inputs);
  for (Index at = 0; at < inputs.rows(); ++at) residuals[at] += static_cast<float>((targets[at] - baseline) / scale);

  Index kept = 0;
  while (kept < std::min(inputs.rows(), state.inputs.rows()) && inputs.row(kept) == state.inputs.row(kept)) ++kept;
  if (steps > 0 || kept == 0 || inputs.rows() - kept > kMostAppended) {
    state.inputs = inputs;
    for (int step = 0; step < steps; ++step) state.climb(residuals);
    state.factor(state.covariance(inputs, inputs));
  } else {
    state.inputs.conservativeResize(kept, state.width());
    state.whitener.conservativeResize(kept, kept);
    for (Index at = kept; at < inputs.rows(); ++at) state.append(inputs.row(at));
  }
  state.solve(residuals);
}

void GaussianProcess::assume(const Points& points) {
  const MatrixXf inputs = state_->matrix_of(points);
  for (Index at = 0; at < inputs.rows(); ++at) state_->append(inputs.row(at));
  state_->alpha.conservativeResizeLike(VectorXf::Zero(state_->inputs.rows()));
}

std::vector<Prediction> GaussianProcess::predict(const Points& points) const {
  const State& state = *state_;
  if (points.empty()) return {};
  const MatrixXf inputs = state.matrix_of(points);
  const MatrixXf shared = state.covariance(inputs, state.inputs);
  const VectorXf means = state.trend(inputs) + shared * state.alpha;
  const MatrixXf whitened = shared * state.whitener.transpose().triangularView<Eigen::Upper>();
  const VectorXf variances = state.variances(inputs) - whitened.rowwise().squaredNorm();
  std::vector<Prediction> predictions;
  predictions.reserve(inputs.rows());
  for (Index at = 0; at < inputs.rows(); ++at) {
    predictions.push_back({static_cast<float>(state.baseline + state.scale * means[at]),
                           static_cast<float>(state.scale * std::sqrt(std::max(variances[at], kLeastNoise)))});
  }
  return predictions;
}

std::vector<float> GaussianProcess::means(const Points& points) const {
  const State& state = *state_;
  if (points.empty()) return {};
  const MatrixXf inputs = state.matrix_of(points);
  const VectorXf scaled = state.trend(inputs) + state.covariance(inputs, state.inputs) * state.alpha;
  std::vector<float> means;
  means.reserve(scaled.size());
  for (const float mean : scaled) means.push_back(static_cast<float>(state.baseline + state.scale * mean));
  return means;
}

}  // namespace tw::tuner::search
