#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/ir/traverse.h"

namespace tw::cuda {
namespace {

/// Moves a condition around nothing but copies into their predicates. With no branch in the way, the assembler can put
/// the copies among the tensor-core instructions.
ir::Stmt predicate(const ir::If& branch, const ir::Stmt& stmt) {
  bool only_copies = !branch.otherwise;
  for_each_stmt(branch.then, [&](const ir::Stmt& part) {
    only_copies = only_copies && (part.as<ir::Seq>() || part.as<ir::For>() || part.as<ir::Evaluate>());
  });
  // A load, or a division by a variable, may be safe only under the condition.
  for_each_expr(branch.then, [&](const ir::Expr& part) {
    const bool divides = part->op == ir::Op::FloorDiv || part->op == ir::Op::FloorMod || part->op == ir::Op::Div ||
                         part->op == ir::Op::Mod;
    only_copies = only_copies && part->op != ir::Op::Load && (!divides || as_int(part->args[1]));
  });
  if (!only_copies) return stmt;
  return rewrite_exprs(branch.then, [&](const ir::Expr& expr) {
    if (!expr->name.starts_with("tw_cp_async<")) return expr;
    std::vector<ir::Expr> args = expr->args;
    args.back() = both(branch.condition, args.back());
    return with_args(expr, std::move(args));
  });
}

ir::Stmt make_asynchronous(const ir::Stmt& stmt) {
  if (const auto* branch = stmt.as<ir::If>()) return predicate(*branch, stmt);
  const auto* store = stmt.as<ir::Store>();
  if (store == nullptr || store->value->type.bytes() < 4) return stmt;
  const Span& span = stmt.span();
  const ir::Expr& value = store->value;
  const bool is_guarded = value->op == ir::Op::Select && equal(value->args[2], constant(0, value->type, span));
  const ir::Expr& source = is_guarded ? value->args[1] : value;
  if (source->op != ir::Op::Load || source->buffer->scope != ir::Scope::Global) return stmt;

  // Out of bounds, the instruction reads no byte and writes zeros, but its address should still be a valid one.
  const ir::Expr always = ir::int_constant(1, ir::kBool, span);
  const ir::Expr inside = is_guarded ? value->args[0] : always;
  // In 64 bits, the copies of an unrolled loop share one pointer and differ by an immediate, which saves registers.
  const ir::Expr offset = is_guarded ? select(inside, source->args[0], constant(0, source->args[0]->type, span))
                                     : cast(ir::kInt64, source->args[0]);
  return ir::call_statement(
      "tw_cp_async<" + std::to_string(value->type.bytes()) + ">",
      {address(store->buffer, store->indices, span), address(source->buffer, {offset}, span), inside, always}, span);
}

}  // namespace

ir::Launch lower_async_copies(ir::Launch launch, const Context& /*context*/) {
  launch.body = rewrite_stmts(launch.body, [](const ir::Stmt& stmt) {
    const bool is_async = has_mark(stmt, kAsyncMark) || has_mark(stmt, kAheadMark);
    return is_async ? rewrite_stmts(stmt.as<ir::Marked>()->body, make_asynchronous) : stmt;
  });
  return launch;
}

}  // namespace tw::cuda
