#include "compiler/cuda/gemm_plan.h"

#include <algorithm>

#include "compiler/cuda/passes.h"

namespace tw::cuda {
namespace {

/// Lower is better: more warps at work, then what the policy asks for. A squarer part needs fewer loads.
std::pair<int64_t, int64_t> cost(const GemmPlan& plan, const tile::Gemm& gemm) {
  const auto [down, across] = plan.warps;
  const int64_t shape = gemm.policy == tile::WarpPolicy::FullRow   ? across
                        : gemm.policy == tile::WarpPolicy::FullCol ? down
                                                                   : gemm.m() / down + gemm.n() / across;
  return {-down * across, shape};
}

}  // namespace

tile::FragmentLayout GemmPlan::layout(size_t operand) const {
  const bool has_m = operand != 1;
  const bool has_n = operand != 0;
  tile::FragmentLayout result = instruction->operands[operand].layout.value();
  if (has_n) result.repeat_in_registers(1, repeats[1]);
  if (has_m) result.repeat_in_registers(0, repeats[0]);
  result.repeat_in_threads(has_m ? 0 : tile::FragmentLayout::kReplicated, warps[0]);
  result.repeat_in_threads(has_n ? 1 : tile::FragmentLayout::kReplicated, warps[1]);
  return result;
}

ir::Expr GemmPlan::warp(const ir::Expr& thread, size_t axis) const {
  return thread / (axis == 0 ? kWarpSize : kWarpSize * warps[0]) % warps[axis];
}

std::optional<GemmPlan> plan_gemm(const tile::Gemm& gemm, int64_t threads, const passes::Context& context,
                                  const tile::FragmentLayout* accumulator) {
  const auto candidates = context.intrinsics.find(gemm_block(gemm, {}), context.target);
  const auto fitting = std::ranges::find_if(candidates, [&](const tile::TensorIntrin* candidate) {
    return std::ranges::all_of(candidate->operands, [](const auto& operand) { return operand.layout.has_value(); }) &&
           gemm.m() % candidate->extent(0) == 0 && gemm.n() % candidate->extent(1) == 0 &&
           gemm.k() % candidate->extent(2) == 0;
  });
  if (fitting == candidates.end()) return std::nullopt;

  const int64_t rows = gemm.m() / (*fitting)->extent(0);
  const int64_t columns = gemm.n() / (*fitting)->extent(1);
  const int64_t warps = std::min<int64_t>(threads, context.target.max_threads) / kWarpSize;
  std::optional<GemmPlan> best;
  for (int64_t down = 1; down <= warps; ++down) {
    for (int64_t across = 1; down * across <= warps; ++across) {
      if (rows % down != 0 || columns % across != 0) continue;
      const GemmPlan plan{*fitting, {down, across}, {rows / down, columns / across}};
      if (accumulator != nullptr && plan.layout(2) == *accumulator) return plan;
      if (!best || cost(plan, gemm) < cost(*best, gemm)) best = plan;
    }
  }
  return best;
}

}  // namespace tw::cuda
