#pragma once

#include <array>

#include "compiler/passes/layouts.h"
#include "compiler/passes/pass.h"
#include "compiler/tile/intrinsic.h"

namespace tw::cuda {

/// How a block divides a gemm: a grid of warps or warpgroups, each of which repeats one instruction over its part.
struct GemmPlan {
  const tile::TensorIntrin* instruction;
  std::array<int64_t, 2> warps;    ///< Or warpgroups, along m and n. Any further warps stay idle.
  std::array<int64_t, 2> repeats;  ///< Of the layout of the instruction's accumulator in one of them, along m and n.
  int64_t width = 0;               ///< The instruction's extent along its wide axis, which a warpgroup's leaves open.

  /// Such an instruction reads `a` and `b` from shared memory, and runs on while its threads do.
  bool by_warpgroups() const;
  /// 1 for n; 0 for m, where the instruction works on the transposes.
  size_t wide_axis() const;
  /// Of one instruction, along m or n.
  int64_t extent(size_t axis) const { return axis == wide_axis() ? width : instruction->extent(axis); }
  /// Of `a` (m x one instruction's depth), `b` (that depth x n) and `c`, in that order. A warpgroup has none for
  /// what it reads from shared memory.
  tile::FragmentLayout layout(size_t operand) const;
  /// The place in the grid of a thread's warp or warpgroup, along m or n.
  ir::Expr warp(const ir::Expr& thread, size_t axis) const;
};

/// Nothing if no instruction fits the gemm's types and shape. Where the accumulator has a layout already, the plan
/// keeps it if it can.
std::optional<GemmPlan> plan_gemm(const tile::Gemm& gemm, int64_t threads, const passes::Context& context,
                                  const tile::FragmentLayout* accumulator);

/// The plan of a gemm that `prepare_gemms` left.
GemmPlan plan_prepared_gemm(const tile::Gemm& gemm, int64_t threads, const passes::Context& context,
                            const passes::Layouts& layouts);
bool is_warpgroup_gemm(const ir::Stmt& stmt, int64_t threads, const passes::Context& context,
                       const passes::Layouts& layouts);

}  // namespace tw::cuda
