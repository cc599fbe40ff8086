#include "compiler/ir/retyper.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace tw::ir {

bool Retyper::accepts(const Stmt& stmt) const { return stmt.kind().find('.') == std::string_view::npos; }

std::vector<Expr> Retyper::retyped_all(const std::vector<Expr>& exprs) {
  std::vector<Expr> result = exprs;
  for (Expr& expr : result) expr = retyped(expr);
  return result;
}

Expr Retyper::retyped(const Expr& expr) {
  switch (expr->op) {
    case Op::Var: {
      const auto found = values_.find(expr.get());
      if (found == values_.end()) return expr;
      return expr->type.is_index() && found->second->type.is_index() ? found->second : cast(expr->type, found->second);
    }
    case Op::Cast:
    case Op::Load:
    case Op::Address: return with_args(expr, retyped_all(expr->args));
    case Op::Call:
    case Op::Broadcast:
    case Op::Pack: return Mutator::mutate(expr);
    default:
      return !expr->args.empty() && expr->args.back()->type.is_index() ? retyped_operation(expr)
                                                                       : Mutator::mutate(expr);
  }
}

Expr Retyper::retyped_operation(const Expr& expr) {
  std::vector<Expr> args = retyped_all(expr->args);
  const auto operands = args.begin() + (expr->op == Op::Select ? 1 : 0);
  // A constant that int32 holds takes the type of the other operand.
  const bool is_wide = std::any_of(operands, args.end(), [](const Expr& arg) {
    return arg->op == Op::Int ? wrap_to(kInt32, arg->int_value) != arg->int_value : arg->type == kInt64;
  });
  const Type type = computing_type(expr, is_wide ? kInt64 : kInt32);
  std::for_each(operands, args.end(), [&](Expr& arg) { arg = cast(type, arg); });
  return with_args(expr, std::move(args));
}

Expr Retyper::rebound(const Expr& var, Type type) {
  if (var->type == type) return var;
  return values_[var.get()] = variable(var->name, type, var->span);
}

Stmt Retyper::mutate(const Stmt& stmt) {
  if (!accepts(stmt)) {
    throw std::logic_error(
        fmt::format("a substitution that changes a type cannot cross a {}; lower that first", stmt.kind()));
  }
  if (const auto* store = stmt.as<Store>()) {
    return {Store{store->buffer, retyped_all(store->indices), mutate(store->value)}, stmt.span()};
  }
  if (const auto* let = stmt.as<Let>()) {
    const Expr value = retyped(let->value);
    return {Let{rebound(let->var, value->type), value}, stmt.span()};
  }
  if (const auto* loop = stmt.as<For>()) {
    For result = *loop;
    result.extent = retyped(loop->extent);
    result.var = rebound(loop->var, result.extent->type);
    result.body = mutate(loop->body);
    return {std::move(result), stmt.span()};
  }
  return Mutator::mutate(stmt);
}

}  // namespace tw::ir
