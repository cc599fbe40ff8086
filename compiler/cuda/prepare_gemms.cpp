#include <utility>

#include "compiler/cuda/gemm_plan.h"
#include "compiler/cuda/passes.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/layouts.h"

namespace tw::cuda {
namespace {

using ir::Expr;
using ir::Stmt;

ir::Type sum_type(const tile::Gemm& gemm) {
  return gemm.c.buffer->type.is_narrow_float() ? ir::kFloat32 : gemm.c.buffer->type;
}

/// The gemm without tensor cores: each thread adds up its own elements.
Stmt scalar_gemm(const tile::Gemm& gemm, const Span& span) {
  const Expr i = ir::variable("i", ir::kInt32, span);
  const Expr j = ir::variable("j", ir::kInt32, span);
  const Expr k = ir::variable("k", ir::kInt32, span);
  const ir::Type type = sum_type(gemm);
  const auto at = [&](const tile::Region& matrix, const Expr& row, const Expr& column, bool transpose) {
    return cast(type, load(matrix.buffer, matrix_element(matrix, row, column, transpose), span));
  };
  const ir::Buffer sum = ir::make_buffer("sum", type, {1}, ir::Scope::Local, span);
  const std::vector<Expr> only = {ir::index_constant(0, span)};
  const Expr product = at(gemm.a, i, k, gemm.transpose_a) * at(gemm.b, k, j, gemm.transpose_b);
  const Stmt body = ir::seq({
      {ir::Allocate{sum}, span},
      {ir::Store{sum, only, select(gemm.clear, ir::constant(0, type, span), at(gemm.c, i, j, false))}, span},
      loop(k, gemm.k(), {ir::Store{sum, only, load(sum, only, span) + product}, span}),
      {ir::Store{gemm.c.buffer, matrix_element(gemm.c, i, j), cast(gemm.c.buffer->type, load(sum, only, span))}, span},
  });
  return {tile::Parallel{{i, j}, {gemm.m(), gemm.n()}, body}, span};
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
    const ir::Buffer sums =
        ir::make_buffer(gemm.c.buffer->name + "_sums", sum_type(gemm), {gemm.m(), gemm.n()}, ir::Scope::Fragment, span);
    beside.c = tile::whole(sums, span);
    if (!claims_accumulator(beside)) return scalar_gemm(gemm, span);
    return ir::seq({{ir::Allocate{sums}, span},
                    guarded(unary(ir::Op::Not, gemm.clear), {tile::Copy{gemm.c, beside.c}, span}),
                    {beside, span},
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
