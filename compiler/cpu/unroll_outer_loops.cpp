#include "compiler/cpu/passes.h"
#include "compiler/ir/traverse.h"

namespace tw::cpu {
namespace {

/// Past this many statements, unrolling would only make the compiler slow.
constexpr int64_t kMaxStatements = 5000;

ir::Stmt unroll(const ir::Stmt& stmt) {
  const auto* loop = stmt.as<ir::For>();
  if (loop == nullptr || loop->mode != ir::LoopMode::Unrolled || loop->unroll_factor < 2) return stmt;
  bool is_outer = false;
  int64_t size = 0;
  for_each_stmt(loop->body, [&](const ir::Stmt& part) {
    const auto* inner = part.as<ir::For>();
    const bool vanishes = inner && inner->mode == ir::LoopMode::Unrolled && inner->unroll_factor == 0;
    is_outer = is_outer || part.as<ir::While>() || (inner && !vanishes);
    ++size;
  });
  if (!is_outer || jumps_out(loop->body) || size * loop->unroll_factor > kMaxStatements) return stmt;

  const Span& span = stmt.span();
  const ir::Type type = loop->var->type;
  const ir::Expr factor = ir::int_constant(loop->unroll_factor, type, span);
  const ir::Expr count = as_int(loop->extent) ? loop->extent : ir::variable("count", type, span);
  const ir::Expr turn = ir::variable(loop->var->name + "_turn", type, span);
  const auto iteration = [&](const ir::Expr& index) {
    return duplicate(ir::seq({{ir::Let{loop->var, index}, span}, loop->body}));
  };
  std::vector<ir::Stmt> copies;
  copies.reserve(loop->unroll_factor);
  for (int copy = 0; copy < loop->unroll_factor; ++copy) copies.push_back(iteration(turn * factor + copy));

  // A negative count gives two loops that do not run, since this division is toward zero.
  const ir::Expr turns = binary(ir::Op::Div, count, factor);
  const ir::Expr left = binary(ir::Op::Mod, count, factor);
  const ir::Expr extra = ir::variable(loop->var->name + "_extra", type, span);
  return ir::seq(
      {count == loop->extent ? ir::Stmt() : ir::Stmt(ir::Let{count, loop->extent}, span),
       {ir::For{turn, turns, ir::seq(copies)}, span},
       is_int(left, 0) ? ir::Stmt() : ir::Stmt(ir::For{extra, left, iteration(turns * factor + extra)}, span)});
}

}  // namespace

ir::Launch unroll_outer_loops(ir::Launch launch, const Context& /*context*/) {
  launch.body = rewrite_stmts(launch.body, unroll);
  return launch;
}

}  // namespace tw::cpu
