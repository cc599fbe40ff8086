#include <utility>

#include <algorithm>
#include "compiler/cuda/detours.h"
#include "compiler/cuda/gemm_plan.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/shared_tiles.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/layouts.h"

namespace tw::cuda {
namespace {

using ir::Stmt;

/// The gemm without tensor cores, as a loop over its depth of outer products.
Stmt scalar_gemm(const tile::Gemm& gemm, const Span& span) {
  const tile::Block block = gemm_block(gemm, span);
  const Stmt outer_product(tile::Parallel{{block.axes[0].var, block.axes[1].var}, {gemm.m(), gemm.n()}, block.body},
                           span);
  return ir::seq(
      {guarded(gemm.clear, {tile::Fill{gemm.c, ir::constant(0, gemm.c.buffer->type, span)}, span}),
       {ir::For{block.axes[2].var, ir::index_constant(gemm.k(), span), outer_product, ir::LoopMode::Unrolled, 1},
        span}});
}

/// Whether whole rows of an accumulator are needed at once: by a reduction, or as the next gemm's `a`.
bool works_by_rows(const Stmt& body) {
  bool found = false;
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (const auto* reduce = stmt.as<tile::Reduce>()) found |= reduce->axis == 1 && reduce->source->shape.size() == 2;
    if (const auto* gemm = stmt.as<tile::Gemm>()) found |= !is_in_memory(gemm->a.buffer) && !gemm->transpose_a;
  });
  return found;
}

class Preparer {
 public:
  Preparer(const ir::Launch& launch, const Context& context)
      : threads_(launch.threads),
        by_rows_(works_by_rows(launch.body)),
        spare_bytes_(context.target.max_shared_bytes - unshared_bytes(launch.body) - ring_bytes(launch.body)),
        context_(context) {}

  Stmt prepare(tile::Gemm gemm, const Span& span) {
    if (by_rows_ && gemm.policy == tile::WarpPolicy::Square) gemm.policy = tile::WarpPolicy::FullRow;
    std::vector<Stmt> stmts;
    const auto move = [&](tile::Region& operand, const std::string& suffix, ir::Scope scope, ir::Type type) {
      const std::vector<int64_t> shape(operand.extents.end() - 2, operand.extents.end());
      const tile::Region moved =
          tile::whole(ir::make_buffer(operand.buffer->name + suffix, type, shape, scope, span), span);
      stmts.emplace_back(ir::Allocate{moved.buffer}, span);
      stmts.emplace_back(tile::Copy{std::exchange(operand, moved), moved}, span);
    };
    const ir::Type type = operand_type(gemm);
    if (!is_in_memory(gemm.b.buffer) || gemm.b.type() != type) move(gemm.b, "_shared", ir::Scope::Shared, type);
    if (const auto layout = layout_for_registers(gemm)) {
      move(gemm.a, "_operand", ir::Scope::Fragment, type);
      layouts[gemm.a.buffer] = {gemm.a.buffer, {}, layout};
    } else if (!is_in_memory(gemm.a.buffer) || gemm.a.type() != type) {
      move(gemm.a, "_shared", ir::Scope::Shared, type);
    }
    for (const Detour& detour : detours_for(gemm, by_rows_, span)) {
      const auto plan = plan_for(detour.gemm);
      if (!plan || !plan->by_warpgroups() || detour.shared_bytes > std::max<int64_t>(spare_bytes_, 0)) continue;
      spare_bytes_ -= detour.shared_bytes;
      stmts.push_back(take_detour(gemm, detour, *plan, threads_, layouts, span));
      gemm = detour.gemm;
      break;
    }
    stmts.push_back(on_prepared_operands(gemm, span));
    return ir::seq(stmts);
  }

  passes::Layouts layouts;

 private:
  /// float16 holds every float8, for a chip or a depth that has no instruction for those.
  ir::Type operand_type(tile::Gemm gemm) const {
    if (!gemm.a.type().is_float8()) return gemm.a.type();
    gemm.c = tile::whole(ir::make_buffer("sums", ir::kFloat32, {gemm.m(), gemm.n()}, ir::Scope::Fragment, {}), {});
    return plan_gemm(gemm, threads_, context_, nullptr) ? gemm.a.type() : ir::kFloat16;
  }

  /// The layout in which a fragment serves as `a`, if no two warps need the same rows of it. Only for 16-bit types is
  /// that an accumulator's layout too.
  std::optional<tile::FragmentLayout> layout_for_registers(const tile::Gemm& gemm) {
    if (is_in_memory(gemm.a.buffer) || gemm.transpose_a || gemm.a.type().bits != 16) return std::nullopt;
    const auto plan = plan_for(gemm);
    if (!plan || plan->warps[1] > 1) return std::nullopt;
    tile::FragmentLayout layout = plan->layout(0);
    layout.repeat_in_registers(1, gemm.k() / plan->instruction->extent(2));
    return layout;
  }

  Stmt on_prepared_operands(const tile::Gemm& gemm, const Span& span) {
    if (claims_accumulator(gemm)) return {gemm, span};
    tile::Gemm beside = gemm;
    const ir::Type type = gemm.c.buffer->type.is_narrow_float() ? ir::kFloat32 : gemm.c.buffer->type;
    const ir::Buffer sums =
        ir::make_buffer(gemm.c.buffer->name + "_sums", type, {gemm.m(), gemm.n()}, ir::Scope::Fragment, span);
    beside.c = tile::whole(sums, span);
    return ir::seq({{ir::Allocate{sums}, span},
                    guarded(unary(ir::Op::Not, gemm.clear), {tile::Copy{gemm.c, beside.c}, span}),
                    claims_accumulator(beside) ? Stmt(beside, span) : scalar_gemm(beside, span),
                    {tile::Copy{beside.c, gemm.c}, span}});
  }

  /// A plan whose layout `c` has, or can take.
  std::optional<GemmPlan> plan_for(const tile::Gemm& gemm) const {
    const ir::Buffer& c = gemm.c.buffer;
    if (c->scope != ir::Scope::Fragment || c->shape.size() != 2 || !is_whole(gemm.c)) return std::nullopt;
    const auto known = layouts.find(c);
    const auto plan = plan_gemm(gemm, threads_, context_, known == layouts.end() ? nullptr : &*known->second.fragment);
    return plan && (known == layouts.end() || known->second.fragment == plan->layout(2)) ? plan : std::nullopt;
  }

  /// Gives `c` the layout that the tensor cores need, if it can take it.
  bool claims_accumulator(const tile::Gemm& gemm) {
    const auto plan = plan_for(gemm);
    if (plan) layouts[gemm.c.buffer] = {gemm.c.buffer, {}, plan->layout(2)};
    return plan.has_value();
  }

  int64_t threads_;
  bool by_rows_;
  int64_t spare_bytes_;  ///< Of shared memory.
  const Context& context_;
};

}  // namespace

ir::Launch prepare_gemms(ir::Launch launch, const Context& context) {
  Preparer preparer(launch, context);
  const Stmt body = rewrite_stmts(launch.body, [&](const Stmt& stmt) {
    const auto* gemm = stmt.as<tile::Gemm>();
    return gemm ? preparer.prepare(*gemm, stmt.span()) : stmt;
  });
  launch.body = passes::with_layouts(body, preparer.layouts);
  return launch;
}

}  // namespace tw::cuda
