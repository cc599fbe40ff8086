#pragma once

#include <functional>

#include "compiler/tile/operations.h"

namespace tw::tile {

/// A Parallel loop over a box, whose body `make` gives for an index along each axis. Axes of length 1 get no variable.
ir::Stmt parallel_loop(const std::vector<int64_t>& extents, const Span& span,
                       const std::function<ir::Stmt(const std::vector<ir::Expr>& indices)>& make);

/// A Parallel loop as a nest of plain loops; any other statement as it is.
ir::Stmt in_series(const ir::Stmt& stmt, ir::LoopMode mode = ir::LoopMode::Serial);

/// The Parallel loop that does a copy.
ir::Stmt copy_loop(const Copy& copy, const Span& span);

/// The same for a fill.
ir::Stmt fill_loop(const Region& region, const ir::Expr& value, const Span& span);

/// A Parallel loop over a region's long axes, or one iteration if it has none, that stores what `value` gives for the
/// offsets along those axes.
ir::Stmt store_loop(const Region& destination, const Span& span,
                    const std::function<ir::Expr(const std::vector<ir::Expr>& offsets)>& value);

}  // namespace tw::tile
