#include "compiler/cuda/passes.h"
#include "compiler/ir/calls.h"
#include "compiler/ir/traverse.h"

namespace tw::cuda {
namespace {

/// Only those whose relative error is a few roundings everywhere, so that the usual tolerances hold.
ir::Expr approximated(const ir::Expr& expr) {
  if (expr->type != ir::kFloat32) return expr;
  if (is_call(expr, "exp2")) return call(expr->type, "tw_fast_exp2", expr->args, expr->span);
  if (expr->op != ir::Op::Div) return expr;
  return call(expr->type, "tw_fast_divide", expr->args, expr->span);
}

}  // namespace

ir::Launch approximate_math(ir::Launch launch, const Context& context) {
  if (context.fast_math) launch.body = rewrite_exprs(launch.body, approximated);
  return launch;
}

}  // namespace tw::cuda
