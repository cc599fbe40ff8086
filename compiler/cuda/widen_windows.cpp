#include <algorithm>

#include "compiler/cuda/passes.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/analyzer.h"
#include "compiler/tile/effects.h"
#include "compiler/tile/elementwise.h"

namespace tw::cuda {
namespace {

using ir::Expr;
using ir::Stmt;

/// The one element of a fragment that each iteration uses, if there is just one.
std::optional<ir::Access> sole_element(const tile::Parallel& loop) {
  std::vector<ir::Access> found;
  for_each_access(loop.body, [&](const ir::Access& access, bool /*stores*/) {
    if (access.buffer->scope == ir::Scope::Fragment) found.push_back(access);
  });
  const auto is_first = [&](const ir::Access& access) {
    return access.buffer == found[0].buffer &&
           std::ranges::equal(access.indices, found[0].indices,
                              [](const Expr& a, const Expr& b) { return equal(a, b); });
  };
  return !found.empty() && std::ranges::all_of(found, is_first) ? std::optional(found[0]) : std::nullopt;
}

Stmt widened(const Stmt& stmt, const ir::Analyzer& analyzer) {
  const auto* loop = stmt.as<tile::Parallel>();
  const auto element = loop && !loop->is_bound ? sole_element(*loop) : std::nullopt;
  if (!element) return stmt;
  // For each axis of the fragment, the window's start and the variable that runs along it.
  std::vector<Expr> starts = element->indices;
  std::vector<std::optional<size_t>> runners(starts.size());
  for (size_t var = 0; var < loop->vars.size(); ++var) {
    const auto start =
        std::ranges::find_if(starts, [&](const Expr& index) { return analyzer.stride(index, loop->vars[var]) == 1; });
    if (start == starts.end() || runners[start - starts.begin()]) return stmt;
    runners[start - starts.begin()] = var;
    *start = analyzer.simplify(*start - loop->vars[var]);
  }
  const auto varies = [&](const Expr& start) { return reads_memory(start) || uses_variable_of(start, stmt); };
  if (std::ranges::any_of(starts, varies) ||
      std::ranges::count(starts, ir::Op::Int, [](const Expr& start) { return start->op; }) == std::ssize(starts))
    return stmt;

  const Span& span = stmt.span();
  return tile::parallel_loop(static_shape(element->buffer), span, [&](const std::vector<Expr>& at) {
    ir::Substitution values;
    Expr inside = ir::int_constant(1, ir::kBool, span);
    for (size_t axis = 0; axis < at.size(); ++axis) {
      const Expr offset = at[axis] - starts[axis];
      if (runners[axis]) values[loop->vars[*runners[axis]].get()] = offset;
      inside = both(inside, both(less(ir::index_constant(-1, span), offset),
                                 less(offset, runners[axis] ? loop->extents[*runners[axis]] : 1)));
    }
    return guarded(inside, rewrite_accesses(substitute(loop->body, values), [&](const ir::Access& access) {
                     return access.buffer == element->buffer ? ir::Access{access.buffer, at} : access;
                   }));
  });
}

}  // namespace

ir::Launch widen_windows(ir::Launch launch, const Context& /*context*/) {
  const tile::Analyzer analyzer(launch);
  launch.body = rewrite_stmts(launch.body, [&](const Stmt& stmt) { return widened(stmt, analyzer); });
  return launch;
}

}  // namespace tw::cuda
