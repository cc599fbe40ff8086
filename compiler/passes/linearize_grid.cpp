#include <algorithm>

#include "compiler/ir/integer.h"
#include "compiler/passes/passes.h"
#include "compiler/tile/analyzer.h"

namespace tw::passes {
namespace {

/// The block's place (along, across) in a plane that is walked in panels, each `panel` blocks across.
std::pair<ir::Expr, ir::Expr> in_panels(const ir::Expr& block, int64_t length, int64_t breadth, int64_t panel) {
  panel = std::min(panel, breadth);
  const ir::Expr first = block / (panel * length) * panel;
  const ir::Expr within = block % (panel * length);
  const Span& span = block->span;
  const ir::Expr width =
      binary(ir::Op::Min, ir::index_constant(panel, span), ir::index_constant(breadth, span) - first);
  return {within / width, first + within % width};
}

}  // namespace

ir::Launch linearize_grid(ir::Launch launch, const Context& context) {
  const Span span = launch.thread_var->span;
  std::vector<int64_t> grid(3, 1);
  for (size_t axis = 0; axis < launch.grid.size(); ++axis) {
    grid[axis] = std::max<int64_t>(as_int(launch.grid[axis]).value(), 0);
  }
  const int64_t blocks = ir::product(grid);
  const ir::Expr block = ir::variable("block", ir::kInt32, span);
  std::vector<ir::Stmt> stmts;
  if (blocks > 0) {
    const ir::Expr in_plane = block % (grid[0] * grid[1]);
    std::vector<ir::Expr> place = {in_plane % grid[0], in_plane / grid[0], block / (grid[0] * grid[1])};
    if (context.knobs.raster > 0) launch.raster.panel = context.knobs.raster;
    if (launch.raster.panel > 0 && !context.plain) {
      const size_t along = launch.raster.by_column ? 1 : 0;
      std::tie(place[along], place[1 - along]) = in_panels(in_plane, grid[along], grid[1 - along], launch.raster.panel);
    }
    tile::Analyzer analyzer;
    analyzer.bind(block, blocks);
    for (size_t axis = 0; axis < launch.grid.size(); ++axis) {
      stmts.emplace_back(ir::Let{launch.block_vars[axis], analyzer.simplify(place[axis])}, span);
    }
    stmts.push_back(launch.body);
  }
  launch.block_vars = {block};
  launch.grid = {ir::index_constant(std::max<int64_t>(blocks, 1), span)};
  launch.body = ir::seq(stmts);
  launch.raster = {};
  return launch;
}

}  // namespace tw::passes
