#include "compiler/ir/calls.h"

#include <algorithm>

namespace tw::ir {

bool is_call(const Expr& expr, std::string_view name) { return expr->op == Op::Call && expr->name == name; }

bool is_atomic(const Expr& expr) { return expr->op == Op::Call && std::ranges::count(kAtomics, expr->name) > 0; }

Expr atomic_of(const Stmt& stmt) {
  const Expr value = stmt.as<Let>() ? stmt.as<Let>()->value : stmt.as<Evaluate>() ? stmt.as<Evaluate>()->value : Expr();
  return value && is_atomic(value) ? value : Expr();
}

Expr atomic_result(const Expr& atomic, const Expr& old) {
  constexpr std::array kOperations = {Op::Add, Op::Min, Op::Max, Op::BitOr};
  const size_t kind = std::ranges::find(kAtomics, atomic->name) - kAtomics.begin();
  return kind < kOperations.size() ? binary(kOperations[kind], old, atomic->args[1]) : atomic->args[1];
}

Expr reinterpret(Type type, const Expr& value, const Span& span) {
  if (value->type == type) return value;
  if (is_call(value, kReinterpret)) return reinterpret(type, value->args[0], span);
  if (type.is_integer() && value->type.is_integer()) return cast(type, value, span);
  return call(type, std::string(kReinterpret), {value}, span);
}

}  // namespace tw::ir
