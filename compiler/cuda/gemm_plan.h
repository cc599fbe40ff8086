#pragma once

#include <array>

#include "compiler/passes/pass.h"
#include "compiler/tile/intrinsic.h"

namespace tw::cuda {

/// How a block's warps divide a gemm: a grid of warps, each of which repeats one instruction over its part.
struct GemmPlan {
  const tile::TensorIntrin* instruction;
  std::array<int64_t, 2> warps;    ///< Along m and n. Any further warps stay idle.
  std::array<int64_t, 2> repeats;  ///< Of the instruction in one warp, along m and n.

  /// Of `a` (m x one instruction's depth), `b` (that depth x n) and `c`, in that order.
  tile::FragmentLayout layout(size_t operand) const;
  /// A thread's warp's place in the grid, along m or n.
  ir::Expr warp(const ir::Expr& thread, size_t axis) const;
};

/// Nothing if no instruction fits the gemm's types and shape. Where the accumulator has a layout already, the plan
/// keeps it if it can.
std::optional<GemmPlan> plan_gemm(const tile::Gemm& gemm, int64_t threads, const passes::Context& context,
                                  const tile::FragmentLayout* accumulator);

}  // namespace tw::cuda
