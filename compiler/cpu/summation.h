#pragma once

#include <optional>

#include "compiler/tile/analyzer.h"
#include "compiler/tile/operations.h"

namespace tw::cpu {

/// A rectangle of a gemm's sums.
struct Patch {
  ir::Expr top;
  ir::Expr left;
  int64_t rows = 0;
  int64_t columns = 0;
};

/// The whole life of an accumulator: it is cleared, one gemm adds to it once or in a loop, and elementwise loops take
/// it to tensors. So the first products may replace the clearing, and each patch may leave as soon as it is complete.
struct Summation {
  ir::Buffer sums;
  size_t clearing = 0;  ///< Its place among the statements.
  ir::Expr is_first;    ///< Bools, which hold beside the gemm.
  ir::Expr is_last;
  ir::Expr row;
  ir::Expr column;
  /// The bodies of the loops that follow, for that row and column. The tiles that they write live no longer.
  std::vector<ir::Store> epilogue;
  ir::Expr live_rows;  ///< If set, the epilogue is left out from that row on.

  /// Runs the epilogue if `is_last` holds, on a patch whose sums are in `complete`.
  ir::Stmt finish(const Patch& patch, const ir::Buffer& complete, const Span& span) const;
};

/// Nothing unless `statements[at]` is such a gemm, or a loop that ends with one.
std::optional<Summation> summation_at(const std::vector<ir::Stmt>& statements, size_t at, const ir::Launch& launch,
                                      const tile::Analyzer& analyzer);

}  // namespace tw::cpu
