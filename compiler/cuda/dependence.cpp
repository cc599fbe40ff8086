#include "compiler/cuda/dependence.h"

#include <algorithm>
#include "compiler/ir/traverse.h"

namespace tw::cuda {

namespace {

/// Whether the statement only works out values in a thread's own buffers.
bool is_scalar_code(const ir::Stmt& code) {
  bool is_scalar = std::ranges::all_of(tile::effects_of(code).written,
                                       [](const ir::Buffer& buffer) { return buffer->scope == ir::Scope::Local; });
  for_each_stmt(code, [&](const ir::Stmt& stmt) {
    is_scalar =
        is_scalar && (stmt.as<ir::Seq>() || stmt.as<ir::Let>() || stmt.as<ir::Allocate>() || stmt.as<ir::Store>() ||
                      stmt.as<ir::If>() || stmt.as<ir::For>() || stmt.as<ir::While>() || stmt.as<ir::Jump>());
  });
  return is_scalar;
}

}  // namespace

Dependence::Dependence(const ir::Launch& launch) : effects_(tile::effects_of(launch.body)) {
  for (size_t axis = 0; axis < launch.block_vars.size(); ++axis) variables_[launch.block_vars[axis]].set(axis);
  variables_[launch.thread_var].set(kProgress);
  const std::vector<ir::Stmt> stmts = statements_of(launch.body);
  std::vector<ir::Stmt> others = stmts;
  std::erase_if(others, is_scalar_code);
  const tile::Effects by_others = tile::effects_of(ir::seq(others));
  for (const ir::Stmt& outermost : stmts) {
    if (is_scalar_code(outermost)) {
      const std::vector<ir::Buffer> written = tile::effects_of(outermost).written;
      for (const ir::Buffer& buffer : written)
        scalars_[buffer][kProgress] = scalars_[buffer][kProgress] || by_others.writes(buffer);
      Causes causes;
      for_each_expr(outermost, [&](const ir::Expr& expr) { causes |= of_node(expr); });
      for (const ir::Buffer& buffer : written) scalars_[buffer] |= causes;
    }
    for_each_stmt(outermost, [&](const ir::Stmt& stmt) {
      if (const auto* let = stmt.as<ir::Let>()) variables_[let->var] = of(let->value);
    });
  }
}

Dependence::Causes Dependence::of_node(const ir::Expr& expr) const {
  if (const auto known = variables_.find(expr); known != variables_.end()) return known->second;
  if (const auto known = scalars_.find(expr->buffer); known != scalars_.end()) return known->second;
  return Causes().set(kProgress,
                      expr->buffer && (expr->buffer->scope != ir::Scope::Global || effects_.writes(expr->buffer)));
}

Dependence::Causes Dependence::of(const ir::Expr& expr) const { return of(expr->args) | of_node(expr); }

Dependence::Causes Dependence::of(const std::vector<ir::Expr>& exprs) const {
  Causes causes;
  for (const ir::Expr& expr : exprs) causes |= of(expr);
  return causes;
}

}  // namespace tw::cuda
