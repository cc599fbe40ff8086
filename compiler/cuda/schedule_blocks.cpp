#include <algorithm>
#include <utility>

#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/passes.h"

namespace tw::cuda {
namespace {

using ir::Expr;
using ir::Stmt;

/// A launch with a block for each cluster, whose body only binds the original's variables for the block of that rank.
ir::Launch number_clusters(ir::Launch launch, const Expr& rank, Context context) {
  const Expr along = launch.block_vars[0];
  const Span& span = along->span;
  launch.block_vars[0] = ir::variable(along->name + "_cluster", ir::kInt32, span);
  launch.grid[0] = launch.grid[0] / launch.cluster;
  launch.body = {ir::Let{along, launch.block_vars[0] * launch.cluster + rank}, span};
  if (context.knobs.raster > 0) launch.raster.panel = std::exchange(context.knobs.raster, 0);
  if (launch.raster.by_column) launch.raster.panel = ir::ceil_div(launch.raster.panel, launch.cluster);
  return passes::linearize_grid(std::move(launch), context);
}

/// How many clusters take turns at `places` places.
int64_t resident_clusters(const ir::Launch& launch, std::optional<int64_t> places, const Target& target) {
  const int64_t room =
      std::clamp<int64_t>(target.processors * launch.resident / launch.cluster, 1, places.value_or(INT32_MAX));
  // The fewest that need no more turns draw less power. But that could load SMs of several blocks unevenly.
  return launch.resident > 1 || !places ? room : ir::ceil_div(*places, ir::ceil_div(*places, room));
}

}  // namespace

ir::Launch schedule_blocks(ir::Launch launch, const Context& context) {
  const bool persists = holds_mark(launch.body, kEachTileMark);
  if (!persists && launch.cluster == 1) return passes::linearize_grid(std::move(launch), context);

  const Span span = launch.thread_var->span;
  const Expr block = ir::variable("block", ir::kInt32, span);
  const ir::Launch numbered = number_clusters(launch, block % launch.cluster, context);
  const Expr place = ir::variable("place", ir::kInt32, span);
  const Stmt placing = substitute(numbered.body, {{numbered.block_vars[0].get(), place}});
  const Expr& places = numbered.grid[0];
  // With run-time sizes, as many start as fit, or as there are places.
  const int64_t clusters = persists ? resident_clusters(launch, as_int(places), context.target) : 0;
  const Expr first = block / launch.cluster;
  if (persists) {
    const Expr turn = ir::variable("turn", ir::kInt32, span);
    const bool is_even = as_int(places) && places->int_value % clusters == 0;
    const Expr turns = is_even ? places / clusters : (places - 1 - first) / clusters + 1;
    launch.body = rewrite_stmts(launch.body, [&](const Stmt& stmt) {
      if (!has_mark(stmt, kEachTileMark)) return stmt;
      const Stmt body =
          ir::seq({{ir::Let{place, first + turn * clusters}, span}, placing, stmt.as<ir::Marked>()->body});
      return Stmt(ir::For{turn, turns, body, ir::LoopMode::Unrolled, 1}, span);
    });
  } else {
    launch.body = ir::seq({{ir::Let{place, first}, span}, placing, launch.body});
  }
  launch.block_vars = {block};
  launch.grid = {(persists ? binary(ir::Op::Min, places, ir::index_constant(clusters, span)) : places) *
                 launch.cluster};
  launch.raster = {};
  return launch;
}

}  // namespace tw::cuda
