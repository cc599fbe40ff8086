#include "compiler/cuda/gemm_plan.h"

#include <algorithm>

#include "compiler/cuda/passes.h"
#include "compiler/cuda/shared_tiles.h"
#include "compiler/cuda/warpgroup_gemm.h"
#include "compiler/ir/analyzer.h"

namespace tw::cuda {
namespace {

using tile::TensorIntrin;

int64_t threads_of(const TensorIntrin& instruction) { return instruction.operands[2].layout.value().thread_count(); }

/// Lower is better: more warps at work, then what the policy asks for. A warp needs fewer loads for a squarer part, and
/// a warpgroup for a wider instruction.
std::pair<int64_t, int64_t> cost(const GemmPlan& plan, const tile::Gemm& gemm) {
  const auto [down, across] = plan.warps;
  const bool by_rows = gemm.policy == tile::WarpPolicy::FullRow || plan.by_warpgroups();
  const int64_t shape = gemm.policy == tile::WarpPolicy::FullCol || plan.wide_axis() == 0 ? down
                        : by_rows                                                         ? across
                                  : gemm.m() / down + gemm.n() / across;
  return {-down * across, shape};
}

/// Whether a descriptor can name the operand where it lies. `depth_axis` is that of the depth in the instruction's
/// operand. An instruction may start inside a panel only along the depth.
bool is_describable(const tile::Region& region, bool transposed, const tile::IntrinOperand& operand, int depth_axis) {
  if (!has_hardware_swizzle(region.buffer) || operand.contiguous_axis != (transposed ? 0 : 1)) return false;
  const int64_t step = operand.contiguous_axis == depth_axis ? kLeastPanelBytes : panel_bytes(region.buffer);
  const ir::Analyzer analyzer;
  return analyzer.is_multiple(region.starts.end()[-2], kSwizzleRows) &&
         analyzer.is_multiple(region.starts.back(), step / region.buffer->type.bytes());
}

bool can_run(const TensorIntrin& instruction, const tile::Gemm& gemm, int64_t threads, const passes::Context& context) {
  const std::vector<tile::IntrinOperand>& operands = instruction.operands;
  if (!operands[2].layout || gemm.k() % instruction.extent(2) != 0) return false;
  if (threads_of(instruction) != kWarpgroupSize) return operands[0].layout && operands[1].layout;
  const auto reaches = [&](const tile::Region& region, bool transposed, int operand) {
    return is_in_memory(region.buffer) ? is_describable(region, transposed, operands[operand], 1 - operand)
                                       : operands[operand].layout.has_value();
  };
  return context.knobs.wgmma != 0 && threads % kWarpgroupSize == 0 && reaches(gemm.a, gemm.transpose_a, 0) &&
         reaches(gemm.b, gemm.transpose_b, 1);
}

/// The extent along its wide axis with which the plan's instruction can cover `length`; 0 if there is none.
int64_t width_for(const GemmPlan& plan, const tile::Gemm& gemm, int64_t length) {
  int64_t step = plan.instruction->extent(plan.wide_axis());
  int64_t width = step;
  if (step == TensorIntrin::kAnyExtent) {
    const ir::Type type = gemm.b.buffer->type;
    const bool spans_panels = plan.wide_axis() == 1 && !gemm.transpose_b;
    step = spans_panels ? panel_bytes(gemm.b.buffer) / type.bytes() : type.is_integer() ? 16 : 8;
    width = kWidestWgmma / step * step;
  }
  while (width > 0 && length % width != 0) width -= step;
  return width;
}

std::vector<GemmPlan> plans_with(const TensorIntrin& instruction, const tile::Gemm& gemm, int64_t threads) {
  const int64_t most = threads / threads_of(instruction);
  const tile::FragmentLayout& piece = instruction.operands[2].layout.value();
  std::vector<GemmPlan> plans;
  for (int64_t down = 1; down <= most; ++down) {
    for (int64_t across = 1; down * across <= most; ++across) {
      if (gemm.m() % (down * piece.covered(0)) != 0 || gemm.n() % (across * piece.covered(1)) != 0) continue;
      const std::array part = {gemm.m() / down, gemm.n() / across};
      GemmPlan plan{&instruction, {down, across}, {part[0] / piece.covered(0), part[1] / piece.covered(1)}};
      plan.width = width_for(plan, gemm, part[plan.wide_axis()]);
      // Under a condition on the thread, the assembler would run wgmmas one at a time.
      if (plan.width > 0 && (!plan.by_warpgroups() || down * across == most)) plans.push_back(plan);
    }
  }
  return plans;
}

}  // namespace

bool GemmPlan::by_warpgroups() const { return threads_of(*instruction) == kWarpgroupSize; }

size_t GemmPlan::wide_axis() const { return instruction->extent(0) == TensorIntrin::kAnyExtent ? 0 : 1; }

tile::FragmentLayout GemmPlan::layout(size_t operand) const {
  const bool has_m = operand != 1;
  const bool has_n = operand != 0;
  tile::FragmentLayout result = instruction->operands[operand].layout.value();
  for (const size_t axis : {wide_axis(), 1 - wide_axis()}) {
    if (axis == 0 ? has_m : has_n) result.repeat_in_registers(static_cast<int>(axis), repeats[axis]);
  }
  result.repeat_in_threads(has_m ? 0 : tile::FragmentLayout::kReplicated, warps[0]);
  result.repeat_in_threads(has_n ? 1 : tile::FragmentLayout::kReplicated, warps[1]);
  return result;
}

ir::Expr GemmPlan::warp(const ir::Expr& thread, size_t axis) const {
  return thread / (threads_of(*instruction) * (axis == 0 ? 1 : warps[0])) % warps[axis];
}

std::optional<GemmPlan> plan_gemm(const tile::Gemm& gemm, int64_t threads, const passes::Context& context,
                                  const tile::FragmentLayout* accumulator) {
  threads = std::min<int64_t>(threads, context.target.max_threads);
  std::optional<GemmPlan> best;
  for (const TensorIntrin* instruction : context.intrinsics.find(gemm_block(gemm, {}), context.target)) {
    if (!can_run(*instruction, gemm, threads, context)) continue;
    for (const GemmPlan& plan : plans_with(*instruction, gemm, threads)) {
      if (accumulator != nullptr && plan.layout(2) == *accumulator) return plan;
      if (!best || (best->instruction == instruction && cost(plan, gemm) < cost(*best, gemm))) best = plan;
    }
  }
  return best;
}

GemmPlan plan_prepared_gemm(const tile::Gemm& gemm, int64_t threads, const passes::Context& context,
                            const passes::Layouts& layouts) {
  return plan_gemm(gemm, threads, context, &layouts.at(gemm.c.buffer).fragment.value()).value();
}

bool is_warpgroup_gemm(const ir::Stmt& stmt, int64_t threads, const passes::Context& context,
                       const passes::Layouts& layouts) {
  const auto* gemm = stmt.as<tile::Gemm>();
  return gemm != nullptr && plan_prepared_gemm(*gemm, threads, context, layouts).by_warpgroups();
}

}  // namespace tw::cuda
