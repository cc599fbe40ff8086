#pragma once

#include <vector>

#include "runner/check/compare.h"

namespace tw::check {

/// Learns a tolerance for one tensor from how far jittered runs of the interpreter stray from an exact run.
class Spread {
 public:
  /// `sampled` are the indices that the exact run wrote. Both must outlive this object.
  Spread(const tensors::TensorView& exact, const std::vector<int64_t>& sampled);

  void add_run(const tensors::TensorView& jittered);

  /// `largest` is the greatest magnitude in the whole tensor, which the sample may have missed.
  Tolerance tolerance(double largest) const;

  /// A tolerance is this many times the worst error that was seen.
  static constexpr double kMargin = 4;

 private:
  /// For an rtol of the output's own last place plus `extra_rtol`, the atol that covers every run so far.
  struct Fit {
    double extra_rtol = 0;
    double atol = 0;
  };

  const tensors::TensorView& exact_;
  const std::vector<int64_t>& sampled_;
  double last_place_ = 0;
  std::vector<Fit> fits_;
};

}  // namespace tw::check
