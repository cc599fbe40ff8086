#include "compiler/ir/visitor.h"

#include "compiler/ir/stmt.h"

namespace tw::ir {

void Visitor::visit(const Expr& expr) {
  if (expr->buffer) visit_buffer(expr->buffer);
  for (const Expr& arg : expr->args) visit(arg);
}

void Visitor::visit(const Stmt& stmt) { stmt.visit_parts(*this); }

Expr Mutator::mutate(const Expr& expr) {
  if (expr->buffer) {
    Buffer buffer = mutate_buffer(expr->buffer);
    if (buffer != expr->buffer) {
      if (expr->op == Op::Address) return address(std::move(buffer), mutate_all(expr->args), expr->span);
      return load(std::move(buffer), mutate_all(expr->args), expr->span, expr->type.lanes / expr->buffer->type.lanes);
    }
  }
  return expr->args.empty() ? expr : with_args(expr, mutate_all(expr->args));
}

Stmt Mutator::mutate(const Stmt& stmt) {
  Stmt result = stmt.mutate_parts(*this);
  const auto* changed = result == stmt ? nullptr : result.as<Seq>();
  return changed ? seq(changed->stmts) : result;
}

std::vector<Expr> Mutator::mutate_all(const std::vector<Expr>& exprs) {
  std::vector<Expr> result;
  result.reserve(exprs.size());
  for (const Expr& expr : exprs) result.push_back(mutate(expr));
  return result;
}

void PartWriter::operator()(Stmt& stmt) { replace(stmt, mutator.mutate(stmt)); }

}  // namespace tw::ir
