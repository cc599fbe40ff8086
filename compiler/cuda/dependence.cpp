#include "compiler/cuda/dependence.h"

#include "compiler/ir/traverse.h"

namespace tw::cuda {

Dependence::Dependence(const ir::Launch& launch) : effects_(tile::effects_of(launch.body)) {
  for (size_t axis = 0; axis < launch.block_vars.size(); ++axis) variables_[launch.block_vars[axis]].set(axis);
  variables_[launch.thread_var].set(kProgress);
  for_each_stmt(launch.body, [&](const ir::Stmt& stmt) {
    if (const auto* let = stmt.as<ir::Let>()) variables_[let->var] = of(let->value);
  });
}

Dependence::Causes Dependence::of(const ir::Expr& expr) const {
  Causes causes = of(expr->args);
  if (const auto known = variables_.find(expr); known != variables_.end()) causes |= known->second;
  if (expr->buffer && (expr->buffer->scope != ir::Scope::Global || effects_.writes(expr->buffer)))
    causes.set(kProgress);
  return causes;
}

Dependence::Causes Dependence::of(const std::vector<ir::Expr>& exprs) const {
  Causes causes;
  for (const ir::Expr& expr : exprs) causes |= of(expr);
  return causes;
}

}  // namespace tw::cuda
