#include "compiler/language/grid_barriers.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/traverse.h"
#include "compiler/source/error.h"
#include "compiler/tile/effects.h"

namespace tw::language {
namespace {

using ir::Stmt;

bool is_grid_barrier(const Stmt& stmt) {
  return stmt.as<ir::Marked>() && stmt.as<ir::Marked>()->mark == kGridBarrierMark;
}

/// Whether running it again in a later launch gives what it gave.
bool is_repeatable(const Stmt& stmt, const tile::Effects& all, const tile::Effects& done) {
  const auto* store = stmt.as<ir::Store>();
  const bool starts_variable = store && store->buffer->scope == ir::Scope::Local && !done.writes(store->buffer);
  return (stmt.as<ir::Allocate>() || stmt.as<ir::Let>() || starts_variable) &&
         std::ranges::none_of(tile::effects_of(stmt).read,
                              [&](const ir::Buffer& buffer) { return all.writes(buffer); });
}

/// Whether `stmt` overwrites all of the buffer before each time that it reads any.
bool starts_afresh(const Stmt& stmt, const ir::Buffer& buffer) {
  const std::vector<Stmt> stmts = statements_of(stmt);
  for (const Stmt& part : stmts) {
    const auto* gemm = part.as<tile::Gemm>();
    const auto* reduce = part.as<tile::Reduce>();
    if (tile::overwritten_by(part) == buffer || (reduce && reduce->destination == buffer && reduce->clear) ||
        (gemm && gemm->c.buffer == buffer && is_whole(gemm->c) && is_int(gemm->clear, 1))) {
      return true;
    }
    if (!tile::effects_of(part).reads(buffer)) continue;
    const auto* branch = part.as<ir::If>();
    const Stmt inner = part.as<ir::For>()           ? part.as<ir::For>()->body
                       : part.as<tile::Pipelined>() ? part.as<tile::Pipelined>()->body
                                                    : Stmt();
    if (branch ? !starts_afresh(branch->then, buffer) || !starts_afresh(branch->otherwise, buffer)
               : !inner || !starts_afresh(inner, buffer))
      return false;
  }
  return true;
}

}  // namespace

std::vector<Stmt> phases_of(const Stmt& body) {
  const std::vector<Stmt> stmts = statements_of(body);
  if (std::ranges::none_of(stmts, is_grid_barrier)) return {body};
  const tile::Effects all = tile::effects_of(body);
  std::vector<Stmt> phases;
  std::vector<Stmt> repeated;
  std::vector<Stmt> lost;
  for (auto first = stmts.begin();; ++first) {
    const auto last = std::find_if(first, stmts.end(), is_grid_barrier);
    const Stmt phase = ir::seq({first, last});
    const auto refuse = [&](const std::string& name) {
      throw Error(first[-1].span(), fmt::format("'{}' cannot be kept across a barrier of the grid", name),
                  "pass it through a tensor");
    };
    tile::Effects done = tile::effects_of(ir::seq(lost));
    for (const ir::Buffer& buffer : done.written) {
      if (buffer->scope != ir::Scope::Global && !starts_afresh(phase, buffer)) refuse(buffer->name);
    }
    for_each_expr(phase, [&](const ir::Expr& expr) {
      const auto binds = [&](const Stmt& stmt) { return stmt.as<ir::Let>() && stmt.as<ir::Let>()->var == expr; };
      if (expr->op == ir::Op::Var && std::ranges::any_of(lost, binds)) refuse(expr->name);
    });
    phases.push_back(ir::seq({ir::seq(repeated), phase}));
    for (; first != last; ++first) {
      bool repeats = is_repeatable(*first, all, done);
      if (repeats)
        for_each_expr(*first,
                      [&](const ir::Expr& expr) { repeats = repeats && !uses_variable_of(expr, ir::seq(lost)); });
      (repeats ? repeated : lost).push_back(*first);
      if (!repeats) done.add(tile::effects_of(*first));
    }
    if (last == stmts.end()) return phases;
  }
}

}  // namespace tw::language
