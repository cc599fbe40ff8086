#include <utility>

#include "compiler/cuda/gemm_plan.h"
#include "compiler/cuda/passes.h"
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

class Preparer {
 public:
  Preparer(int64_t threads, const Context& context) : threads_(threads), context_(context) {}

  Stmt prepare(tile::Gemm gemm, const Span& span) {
    std::vector<Stmt> stmts;
    for (tile::Region* operand : {&gemm.a, &gemm.b}) {
      if (operand->buffer->scope == ir::Scope::Shared) continue;
      const tile::Region shared = tile_like(*operand, "_shared", ir::Scope::Shared, span);
      stmts.emplace_back(ir::Allocate{shared.buffer}, span);
      stmts.emplace_back(tile::Copy{std::exchange(*operand, shared), shared}, span);
    }
    stmts.push_back(on_shared_operands(gemm, span));
    return ir::seq(stmts);
  }

  passes::Layouts layouts;

 private:
  Stmt on_shared_operands(const tile::Gemm& gemm, const Span& span) {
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

  /// Gives `c` the layout that the tensor cores need, if it can take it.
  bool claims_accumulator(const tile::Gemm& gemm) {
    const ir::Buffer& c = gemm.c.buffer;
    if (c->scope != ir::Scope::Fragment || c->shape.size() != 2 || !is_whole(gemm.c)) return false;
    const auto known = layouts.find(c);
    const auto plan = plan_gemm(gemm, threads_, context_, known == layouts.end() ? nullptr : &*known->second.fragment);
    return plan &&
           layouts.try_emplace(c, tile::SetLayout{c, {}, plan->layout(2)}).first->second.fragment == plan->layout(2);
  }

  int64_t threads_;
  const Context& context_;
};

}  // namespace

ir::Launch prepare_gemms(ir::Launch launch, const Context& context) {
  Preparer preparer(launch.threads, context);
  const Stmt body = rewrite_stmts(launch.body, [&](const Stmt& stmt) {
    const auto* gemm = stmt.as<tile::Gemm>();
    return gemm ? preparer.prepare(*gemm, stmt.span()) : stmt;
  });
  launch.body = passes::with_layouts(body, preparer.layouts);
  return launch;
}

}  // namespace tw::cuda
