#pragma once

#include <string_view>

#include "compiler/cpu/prefetch.h"
#include "compiler/tile/intrinsic.h"

namespace tw::cpu {

/// The float32s or words of a cache line.
constexpr int kLineWords = kLineBytes / 4;

/// What a micro-kernel multiplies. All but the first are 32-bit words that hold neighbours along the depth.
enum class Factors : uint8_t {
  Float32,
  Bfloat16Pairs,
  Int16Pairs,
  Int8Quads,  ///< Those of `a` are unsigned.
};

/// The block `c[i, j] += dot(a[i, k], b[k, j])` of a gemm of words.
tile::Block dot_block(Factors factors, const tile::Gemm& gemm, const Span& span);

/// A block of sums that stays in registers while the whole depth is added up.
struct MicroKernel {
  /// What one call is told beside its operands. A null limit stands for the whole operand.
  struct Call {
    ir::Expr rows;   ///< At least 1. No row of `a` from there on is read, and none of `c` changes.
    ir::Expr depth;  ///< From there on, the products are zero.
    int unroll = 1;
    int prefetch = 0;
    ir::Expr is_first;    ///< A bool: whether `c` counts as zero. Null if never.
    ir::Expr is_last;     ///< Likewise: whether the sums go to `complete`, and not to `c`.
    ir::Buffer complete;  ///< Of the shape of `c`.
    /// What is added to the sums in so many lanes from a column on. May be empty.
    std::function<ir::Expr(const ir::Expr& column, int lanes)> offsets;
    /// If set, it gives the vectors of `b`. Not for AMX.
    std::function<ir::Expr(const ir::Expr& depth, const ir::Expr& column, int lanes)> b;
    std::function<ir::Stmt(const ir::Expr& depth)> after_step;  ///< May be empty. AMX has no use for it.
  };

  Factors factors;
  int rows;
  int vectors;  ///< In a row.
  int lanes;
  bool is_amx = false;

  /// Of the depth.
  int multiple() const { return is_amx ? 16 : 1; }
  ir::Stmt code(const std::vector<ir::Buffer>& operands, const Call& call, const Span& span) const;
};

/// Null for an intrinsic that is not a built-in one of the CPU.
const MicroKernel* micro_kernel_of(const tile::TensorIntrin& intrinsic);

}  // namespace tw::cpu
