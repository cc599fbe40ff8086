#include "compiler/cpu/prefetch.h"

#include "compiler/ir/integer.h"

namespace tw::cpu {
namespace {

ir::Stmt prefetch_share(const tile::Prefetch& prefetch, const ir::Expr& step, int64_t steps, const Span& span) {
  const tile::Region& region = prefetch.source;
  const int64_t line_length = kLineBytes / region.buffer->type.bytes();
  std::vector<int64_t> lines = region.extents;
  lines.back() = ir::ceil_div(lines.back(), line_length);
  const int64_t share = ir::ceil_div(ir::product(lines), steps);

  const ir::Expr var = ir::variable("line", ir::kInt32, span);
  const ir::Expr line = step * share + var;
  std::vector<ir::Expr> indices = region.starts;
  ir::Expr rest = line;
  for (size_t axis = indices.size(); axis-- > 0;) {
    indices[axis] =
        indices[axis] + (axis == 0 ? rest : rest % lines[axis]) * (axis + 1 == indices.size() ? line_length : 1);
    rest = rest / lines[axis];
  }
  // A line outside the tensor needs no check, since a prefetch never faults.
  const ir::Expr wanted = less(line, ir::product(lines));
  const ir::Stmt touch = ir::call_statement("tw_prefetch", {address(region.buffer, indices, span)}, span);
  return guarded(prefetch.condition, loop(var, share, guarded(wanted, touch)));
}

}  // namespace

ir::Stmt prefetch_shares(const std::vector<ir::Stmt>& prefetches, const ir::Expr& step, int64_t steps) {
  std::vector<ir::Stmt> stmts = prefetches;
  for (ir::Stmt& stmt : stmts) stmt = prefetch_share(*stmt.as<tile::Prefetch>(), step, steps, stmt.span());
  return ir::seq(stmts);
}

}  // namespace tw::cpu
