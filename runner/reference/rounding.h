#pragma once

#include "runner/reference/interpreter.h"
#include "runner/reference/program.h"
#include "runner/tensors/random.h"

namespace tw::reference {

/// Rounds values to their types, and under Jitter is the model of how far a right candidate may stray in doing so.
class Rounding {
 public:
  explicit Rounding(const std::optional<Jitter>& jitter) : jitter_(jitter), random_(jitter ? jitter->seed : 0) {}

  /// Whether values of this origin are jittered.
  bool jitters(Origin origin) const {
    return jitter_ && (origin == Origin::Computed || (origin == Origin::Inputs && jitter_->input_casts));
  }

  /// The result of an operation that is correctly rounded, though a compiler may fuse it with the next or widen it.
  double round(ir::Type type, double value, Origin origin) { return round_within(1, type, value, origin); }

  /// The result of a math function, which no two libraries compute alike.
  double round_function(ir::Type type, double value, Origin origin) {
    return round_within(type.is_narrow_float() ? 1 : 16, type, value, origin);
  }

  /// The operand of floor or of a cast to an integer. A last-place error changes too few of their results for a sample
  /// to be sure of holding one, so the jitter is magnified.
  double before_step(double value, Origin origin);

  /// Applies to the operands of a gemm.
  void before_gemm(ir::Type type, std::vector<double>& operand) const;

  /// What adding `depth` products one by one, in any order, may make of a sum. Partial sums were as large as `scale`.
  double after_gemm(ir::Type operand_type, ir::Type sum_type, int64_t depth, double sum, double scale);

  /// What that many roundings to `type` may make of a sum whose partial sums were as large as `scale`.
  double after_sum(ir::Type type, int64_t roundings, double sum, double scale);

 private:
  double round_within(double roundoffs, ir::Type type, double value, Origin origin);
  bool uses_tf32(ir::Type type) const { return jitter_ && jitter_->tf32 && type == ir::kFloat32; }

  std::optional<Jitter> jitter_;
  tensors::Random random_;
};

}  // namespace tw::reference
