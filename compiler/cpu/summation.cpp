#include "compiler/cpu/summation.h"

#include <algorithm>

#include "compiler/cpu/mentions.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"
#include "compiler/tile/elementwise.h"

namespace tw::cpu {
namespace {

int uses_of(const ir::Buffer& buffer, const ir::Stmt& stmt) { return mentions_in(stmt)[buffer]; }

/// The body of a loop over all the sums, if it is one store with no other effect.
std::optional<ir::Store> elementwise_store(const ir::Stmt& stmt, const Summation& summation) {
  const auto* parallel = stmt.as<tile::Parallel>();
  if (parallel == nullptr || !parallel->body.as<ir::Store>() || tile::effects_of(stmt).written.size() != 1) {
    return std::nullopt;
  }
  const std::vector<int64_t> shape = static_shape(summation.sums);
  ir::Substitution place = {{parallel->vars.back().get(), summation.column}};
  if (parallel->extents == shape) {
    place[parallel->vars.front().get()] = summation.row;
  } else if (shape[0] != 1 || parallel->extents != std::vector{shape[1]}) {
    return std::nullopt;
  }
  return *substitute(parallel->body, place).as<ir::Store>();
}

bool is_at_place(const ir::Access& access, const Summation& summation) {
  const std::vector<int64_t> shape = static_shape(summation.sums);
  return static_shape(access.buffer) == shape && equal(access.indices[1], summation.column) &&
         (shape[0] == 1 || equal(access.indices[0], summation.row));
}

/// Whether no element of the epilogue depends on another, and nothing else sees when it runs.
bool can_run_early(const Summation& summation, const ir::Stmt& clearing, const ir::Stmt& adding,
                   const ir::Launch& launch) {
  std::vector<ir::Stmt> stores;
  std::vector<ir::Buffer> written = {summation.sums};
  for (const ir::Store& store : summation.epilogue) {
    stores.emplace_back(store, adding.span());
    if (std::ranges::count(written, store.buffer) > 0) continue;
    // What is read before it is written comes from an earlier trip of some outer loop.
    if (uses_of(store.buffer, ir::seq(stores)) > 1) return false;
    written.push_back(store.buffer);
  }
  const ir::Stmt epilogue = ir::seq(stores);
  return std::ranges::all_of(written, [&](const ir::Buffer& buffer) {
    if (uses_of(buffer, adding) != int{buffer == summation.sums}) return false;
    if (buffer->scope == ir::Scope::Global) return uses_of(buffer, epilogue) == 1;
    bool is_own = uses_of(buffer, launch.body) == uses_of(buffer, ir::seq({clearing, adding, epilogue}));
    for_each_access(epilogue, [&](const ir::Access& access, bool /*stores*/) {
      is_own = is_own && (access.buffer != buffer || is_at_place(access, summation));
    });
    return is_own;
  });
}

bool clears(const ir::Stmt& stmt, const Summation& summation) {
  const std::optional<ir::Store> store = elementwise_store(stmt, summation);
  return store && store->buffer == summation.sums && is_at_place({store->buffer, store->indices}, summation) &&
         equal(store->value, constant(0, store->value->type, stmt.span()));
}

}  // namespace

ir::Stmt Summation::finish(const Patch& patch, const ir::Buffer& complete, const Span& span) const {
  std::vector<ir::Stmt> body;
  std::unordered_map<ir::Buffer, ir::Buffer> patches = {{sums, complete}};
  for (const ir::Store& store : epilogue) {
    const ir::Buffer& tile = store.buffer;
    if (tile->scope != ir::Scope::Global && !patches.contains(tile)) {
      patches[tile] = ir::make_buffer(tile->name, tile->type, static_shape(complete), complete->scope, span);
      body.emplace_back(ir::Allocate{patches[tile]}, span);
    }
    const ir::Expr line = ir::variable("row", ir::kInt32, span);
    const ir::Stmt along = tile::parallel_loop({patch.columns}, span, [&](const std::vector<ir::Expr>& at) {
      const ir::Stmt placed = substitute(ir::Stmt(store, store.value->span),
                                         {{row.get(), patch.top + line}, {column.get(), patch.left + at[0]}});
      return rewrite_accesses(placed, [&](const ir::Access& access) {
        return patches.contains(access.buffer) ? ir::Access{patches.at(access.buffer), {line, at[0]}} : access;
      });
    });
    body.push_back(loop(line, patch.rows, live_rows ? guarded(less(patch.top + line, live_rows), along) : along));
  }
  return guarded(is_last, ir::seq(body));
}

std::optional<Summation> summation_at(const std::vector<ir::Stmt>& statements, size_t at, const ir::Launch& launch,
                                      const tile::Analyzer& analyzer) {
  const ir::Stmt& adding = statements[at];
  const auto* steps = adding.as<ir::For>();
  const ir::Stmt last = steps && steps->body ? statements_of(steps->body).back() : adding;
  const auto* gemm = last.as<tile::Gemm>();
  if (gemm == nullptr || gemm->c.extents.size() != 2 || !is_whole(gemm->c)) return std::nullopt;
  if (steps && (jumps_out(steps->body) || reads_memory(steps->extent) || analyzer.bounds(steps->extent).low < 1)) {
    return std::nullopt;
  }
  const Span& span = adding.span();
  const ir::Expr always = ir::int_constant(1, ir::kBool, span);
  Summation summation{.sums = gemm->c.buffer,
                      .clearing = at,
                      .is_first = steps ? equals(steps->var, 0) : always,
                      .is_last = steps ? equals(steps->extent - steps->var, 1) : always,
                      .row = ir::variable("row", ir::kInt32, span),
                      .column = ir::variable("column", ir::kInt32, span)};

  for (size_t next = at + 1; next < statements.size(); ++next) {
    const std::optional<ir::Store> store = elementwise_store(statements[next], summation);
    if (!store) break;
    summation.epilogue.push_back(*store);
  }
  while (!summation.epilogue.empty() && summation.epilogue.back().buffer->scope != ir::Scope::Global) {
    summation.epilogue.pop_back();
  }
  if (summation.epilogue.empty()) return std::nullopt;

  do {
    if (summation.clearing-- == 0) return std::nullopt;
  } while (uses_of(summation.sums, statements[summation.clearing]) == 0);
  const ir::Stmt& clearing = statements[summation.clearing];
  return clears(clearing, summation) && can_run_early(summation, clearing, adding, launch) ? std::optional(summation)
                                                                                           : std::nullopt;
}

}  // namespace tw::cpu
