#include "compiler/cuda/passes.h"
#include "compiler/ir/traverse.h"

namespace tw::cuda {
namespace {

ir::Stmt make_asynchronous(const ir::Stmt& stmt) {
  const auto* store = stmt.as<ir::Store>();
  if (store == nullptr || store->value->type.bytes() < 4) return stmt;
  const Span& span = stmt.span();
  const ir::Expr& value = store->value;
  const bool is_guarded = value->op == ir::Op::Select && equal(value->args[2], constant(0, value->type, span));
  const ir::Expr& source = is_guarded ? value->args[1] : value;
  if (source->op != ir::Op::Load || source->buffer->scope != ir::Scope::Global) return stmt;

  // Out of bounds, the instruction reads no byte and writes zeros, but its address should still be a valid one.
  const ir::Expr inside = is_guarded ? value->args[0] : ir::int_constant(1, ir::kBool, span);
  const ir::Expr offset = select(inside, source->args[0], constant(0, source->args[0]->type, span));
  std::vector<ir::Expr> args = {address(store->buffer, store->indices, span), address(source->buffer, {offset}, span)};
  if (is_guarded) args.push_back(inside);
  return ir::call_statement("tw_cp_async<" + std::to_string(value->type.bytes()) + ">", std::move(args), span);
}

}  // namespace

ir::Launch lower_async_copies(ir::Launch launch, const Context& /*context*/) {
  launch.body = rewrite_stmts(launch.body, [](const ir::Stmt& stmt) {
    const auto* marked = stmt.as<ir::Marked>();
    return marked ? rewrite_stmts(marked->body, make_asynchronous) : stmt;
  });
  return launch;
}

}  // namespace tw::cuda
