#include <algorithm>

#include "compiler/ir/math.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/passes.h"

namespace tw::passes {
namespace {

ir::Expr promote(const ir::Expr& expr) {
  const auto is_narrow = [](const ir::Expr& value) { return value->type.is_narrow_float(); };
  if (expr->op == ir::Op::Call && !ir::is_math_function(expr->name)) return expr;
  if (expr->op == ir::Op::Select || std::ranges::none_of(expr->args, is_narrow)) {
    return expr->op == ir::Op::Cast && is_narrow(expr) ? cast(expr->type, cast(ir::kFloat32, expr->args[0])) : expr;
  }
  std::vector<ir::Expr> args = expr->args;
  for (ir::Expr& arg : args) arg = cast(ir::kFloat32, arg, expr->span);
  if (expr->op == ir::Op::Call) return cast(expr->type, call(ir::kFloat32, expr->name, std::move(args), expr->span));
  return cast(expr->type, with_args(expr, std::move(args)));
}

}  // namespace

ir::Launch promote_narrow_floats(ir::Launch launch, const Context& /*context*/) {
  launch.body = rewrite_exprs(launch.body, promote);
  return launch;
}

}  // namespace tw::passes
