#include "compiler/ir/traverse.h"
#include "compiler/passes/passes.h"
#include "compiler/tile/elementwise.h"

namespace tw::passes {
namespace {

ir::Stmt lower(const ir::Stmt& stmt, const Target& target) {
  const Span& span = stmt.span();
  if (const auto* copy = stmt.as<tile::Copy>()) return copy_loop(*copy, span);
  if (const auto* fill = stmt.as<tile::Fill>()) return fill_loop(fill->destination, fill->value, span);
  // On a GPU, only the gemms whose instruction can clear still do.
  if (const auto* gemm = stmt.as<tile::Gemm>(); gemm && !target.is_cuda()) {
    tile::Gemm adding = *gemm;
    adding.clear = ir::int_constant(0, ir::kBool, span);
    const ir::Stmt clearing = fill_loop(gemm->c, ir::constant(0, gemm->c.buffer->type, span), span);
    return ir::seq({guarded(gemm->clear, clearing), {std::move(adding), span}});
  }
  return stmt;
}

}  // namespace

ir::Launch lower_copies(ir::Launch launch, const Context& context) {
  launch.body = rewrite_stmts(launch.body, [&](const ir::Stmt& stmt) { return lower(stmt, context.target); });
  return launch;
}

}  // namespace tw::passes
