#include <algorithm>

#include "compiler/ir/integer.h"
#include "compiler/passes/passes.h"
#include "compiler/tile/analyzer.h"

namespace tw::passes {
namespace {

ir::Expr least(const ir::Expr& a, const ir::Expr& b) { return binary(ir::Op::Min, a, b); }

/// The block's place (along, across) in a plane that is walked in panels, each `most` blocks across.
std::pair<ir::Expr, ir::Expr> in_panels(const ir::Expr& block, const ir::Expr& length, const ir::Expr& breadth,
                                        int64_t most) {
  const ir::Expr panel = ir::index_constant(std::min(most, ir::Analyzer().bounds(breadth).high), block->span);
  const ir::Expr first = block / (panel * length) * panel;
  const ir::Expr within = block % (panel * length);
  const ir::Expr width = least(panel, breadth - first);
  return {within / width, first + within % width};
}

}  // namespace

ir::Launch linearize_grid(ir::Launch launch, const Context& context) {
  const Span span = launch.thread_var->span;
  std::vector grid(3, ir::index_constant(1, span));
  bool is_empty = false;
  for (size_t axis = 0; axis < launch.grid.size(); ++axis) {
    grid[axis] = cast(ir::kInt32, launch.grid[axis]);
    is_empty = is_empty || as_int(grid[axis]).value_or(1) <= 0;
  }
  const ir::Expr blocks = is_empty ? ir::index_constant(1, span) : grid[0] * grid[1] * grid[2];
  const ir::Expr block = ir::variable("block", ir::kInt32, span);
  std::vector<ir::Stmt> stmts;
  if (!is_empty) {
    // Where the grid follows run-time sizes, no analysis would drop the divisions by a whole plane.
    const bool is_flat = is_int(grid[2], 1) && !as_int(blocks);
    const ir::Expr in_plane = is_flat ? block : block % (grid[0] * grid[1]);
    std::vector<ir::Expr> place = {in_plane % grid[0], in_plane / grid[0],
                                   is_flat ? ir::index_constant(0, span) : block / (grid[0] * grid[1])};
    if (context.knobs.raster > 0) launch.raster.panel = context.knobs.raster;
    if (launch.raster.panel > 0 && !context.plain) {
      const size_t along = launch.raster.by_column ? 1 : 0;
      std::tie(place[along], place[1 - along]) = in_panels(in_plane, grid[along], grid[1 - along], launch.raster.panel);
    }
    tile::Analyzer analyzer;
    analyzer.bind(block, analyzer.bounds(blocks).high);
    for (size_t axis = 0; axis < launch.grid.size(); ++axis) {
      stmts.emplace_back(ir::Let{launch.block_vars[axis], analyzer.simplify(place[axis])}, span);
    }
    stmts.push_back(launch.body);
  }
  launch.block_vars = {block};
  launch.grid = {blocks};
  launch.body = ir::seq(stmts);
  launch.raster = {};
  return launch;
}

}  // namespace tw::passes
