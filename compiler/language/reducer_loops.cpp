#include "compiler/language/reducer_loops.h"

#include <algorithm>

#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"
#include "compiler/tile/elementwise.h"
#include "compiler/tile/reduction.h"

namespace tw::language {
namespace {

using ir::Expr;
using ir::Stmt;
using Indices = std::vector<Expr>;

/// The term of a store `r[i] = op(r[i], term)`; null for any other.
Expr term_of(const ir::Store& store, ir::Op op) {
  const auto uncast = [](const Expr& value) { return value->op == ir::Op::Cast ? value->args[0] : value; };
  const Expr value = uncast(store.value);
  const Expr old = load(store.buffer, store.indices, value->span);
  for (size_t side = 0; value->op == op && side < 2; ++side) {
    if (equal(uncast(value->args[side]), old)) return value->args[1 - side];
  }
  return {};
}

/// `before` and `after` gain the statements around the loop. False if the loop must run in series.
bool separate(tile::Parallel& loop, const ir::Buffer& reducer, ir::Op op, std::vector<Stmt>& before,
              std::vector<Stmt>& after, const Span& span) {
  const auto is_shared = [&](const Indices& indices) {
    return std::ranges::any_of(loop.vars, [&](const Expr& var) { return std::ranges::count(indices, var) == 0; });
  };
  bool has_shared = false;
  for_each_access(loop.body, [&](const ir::Access& access, bool stores) {
    has_shared |= stores && access.buffer == reducer && is_shared(access.indices);
  });
  if (!has_shared) return true;

  const Stmt body = loop.body;
  const auto is_plain = [&](const Expr& index) {
    return std::ranges::count(loop.vars, index) > 0 || (!reads_memory(index) && !uses_variable_of(index, {loop, span}));
  };
  loop.body = rewrite_stmts(body, [&](const Stmt& stmt) {
    const auto* store = stmt.as<ir::Store>();
    const Expr term = store && store->buffer == reducer ? term_of(*store, op) : Expr();
    if (!term || !std::ranges::all_of(store->indices, is_plain)) return stmt;
    const ir::Type type = tile::accumulator_type(reducer->type);
    std::vector<int64_t> shape = loop.extents;
    const ir::Buffer terms = ir::make_buffer(reducer->name + "_terms", type, shape, ir::Scope::Fragment, span);
    before.insert(before.end(), {{ir::Allocate{terms}, span},
                                 {tile::Fill{tile::whole(terms, span), tile::identity_of(op, type, span)}, span}});
    ir::Buffer totals = terms;
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (std::ranges::count(store->indices, loop.vars[axis]) > 0) continue;
      shape[axis] = 1;
      const ir::Buffer fewer = ir::make_buffer(reducer->name + "_totals", type, shape, ir::Scope::Fragment, span);
      after.insert(after.end(),
                   {{ir::Allocate{fewer}, span}, {tile::Reduce{totals, fewer, static_cast<int>(axis), op}, span}});
      totals = fewer;
    }
    after.push_back(tile::parallel_loop(shape, span, [&](const Indices& at) {
      Indices place = store->indices;
      for (Expr& index : place) {
        if (const auto var = std::ranges::find(loop.vars, index); var != loop.vars.end())
          index = at[var - loop.vars.begin()];
      }
      const Expr total = binary(op, cast(type, load(reducer, place, span)), load(totals, at, span));
      return Stmt(ir::Store{reducer, place, cast(reducer->type, total)}, span);
    }));
    return Stmt(ir::Store{terms, loop.vars, binary(op, load(terms, loop.vars, span), cast(type, term))}, stmt.span());
  });
  return !tile::effects_of(loop.body).touches(reducer);
}

}  // namespace

Stmt separate_updates(const Stmt& body, const std::map<ir::Buffer, ir::Op>& reducers) {
  return rewrite_stmts(body, [&](const Stmt& stmt) {
    if (reducers.empty() || !stmt.as<tile::Parallel>()) return stmt;
    tile::Parallel loop = *stmt.as<tile::Parallel>();
    std::vector<Stmt> before;
    std::vector<Stmt> after;
    for (const ir::Buffer& buffer : tile::effects_of(stmt).written) {
      const auto found = reducers.find(buffer);
      if (found != reducers.end() && !separate(loop, buffer, found->second, before, after, stmt.span()))
        return tile::in_series(stmt);
    }
    return ir::seq({ir::seq(before), {loop, stmt.span()}, ir::seq(after)});
  });
}

}  // namespace tw::language
