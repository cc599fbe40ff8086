#pragma once

#include <vector>

#include "tuner/search/gaussian_process.h"
#include "tuner/search/grid.h"

namespace tw::tuner::search {

/// Turns configs into the inputs of a regression, by their values alone. The grid must outlive it.
class Encoding {
 public:
  explicit Encoding(const Grid& grid);

  /// At least one.
  const std::vector<Column>& columns() const { return columns_; }

  void append(const Levels& levels, Points& points) const;
  /// For a config of another space. A name that it lacks is taken to be in the middle of its range.
  void append(const Arguments& config, Points& points) const;

 private:
  /// What a column shows of a parameter's value.
  enum class Aspect { Identity, Size, PowerOfTwo };

  struct View {
    size_t parameter = 0;
    Aspect aspect = Aspect::Identity;
    std::vector<float> by_level;
  };

  void add_view(size_t parameter, Aspect aspect, const Column& column);
  float look(const View& view, const Literal* value) const;
  void add_total(Points& points) const;

  const Grid& grid_;
  std::vector<View> views_;
  std::vector<Column> columns_;  ///< One for each view, and the total.
  std::vector<float> shares_;    ///< Of each view in the total.
};

}  // namespace tw::tuner::search
