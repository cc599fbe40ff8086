#include "compiler/ir/stmt.h"

namespace tw::ir {

Stmt seq(const std::vector<Stmt>& stmts) {
  std::vector<Stmt> flat;
  for (const Stmt& stmt : stmts) {
    if (const auto* nested = stmt.as<Seq>()) {
      flat.insert(flat.end(), nested->stmts.begin(), nested->stmts.end());
    } else if (stmt) {
      flat.push_back(stmt);
    }
  }
  if (flat.size() <= 1) return flat.empty() ? Stmt() : flat[0];
  Span span = flat[0].span();
  return {Seq{std::move(flat)}, std::move(span)};
}

std::vector<Stmt> statements_of(const Stmt& stmt) {
  if (const auto* sequence = stmt.as<Seq>()) return sequence->stmts;
  return stmt ? std::vector{stmt} : std::vector<Stmt>();
}

Stmt guarded(const Expr& condition, const Stmt& then) {
  if (!then || is_int(condition, 0)) return {};
  return is_int(condition, 1) ? then : Stmt(If{condition, then}, then.span());
}

Stmt loop(const Expr& var, int64_t extent, Stmt body, LoopMode mode) {
  return {For{var, int_constant(extent, var->type, var->span), std::move(body), mode}, var->span};
}

Stmt call_statement(std::string name, std::vector<Expr> args, const Span& span) {
  return {Evaluate{call(kVoid, std::move(name), std::move(args), span)}, span};
}

}  // namespace tw::ir
