#include "compiler/ir/simplifier.h"

namespace tw::ir {

bool is_small_index(const Expr& value) {
  constexpr int kMaxNodes = 40;
  int nodes = 0;
  // A call of the prelude may be costly, or have an effect.
  const auto is_large = [&](const Expr& part) {
    return part->buffer || (part->op == Op::Call && part->name.starts_with("tw_")) || ++nodes > kMaxNodes;
  };
  return (value->type.is_index() || value->type.is_bool()) && !contains(value, is_large);
}

Expr Simplifier::mutate(const Expr& expr) {
  return analyzer.simplify(inlined_.empty() ? expr : substitute(expr, inlined_));
}

Stmt Simplifier::mutate(const Stmt& stmt) {
  if (const auto* let = stmt.as<Let>()) return mutate_let(*let, stmt.span());
  if (const auto* loop = stmt.as<For>()) return mutate_loop(*loop, stmt.span());
  return AnalyzingMutator::mutate(stmt);
}

Stmt Simplifier::mutate_let(const Let& let, const Span& span) {
  const Expr value = mutate(let.value);
  if (is_small_index(value)) {
    inlined_[let.var.get()] = value;
    return {};
  }
  Stmt result(Let{let.var, value}, span);
  analyzer.enter(result);
  return result;
}

Stmt Simplifier::mutate_loop(const For& loop, const Span& span) {
  For result = loop;
  result.extent = mutate(loop.extent);
  if (analyzer.bounds(result.extent).high <= 0) return {};
  analyzer.enter(Stmt(result, span));
  result.body = mutate(loop.body);
  if (!result.body) return {};
  // The analyzer has put 0 for the variable of a loop that runs once.
  if (is_int(result.extent, 1) && !jumps_out(result.body)) return result.body;
  return {std::move(result), span};
}

}  // namespace tw::ir
