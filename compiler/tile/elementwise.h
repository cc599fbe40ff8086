#pragma once

#include <functional>

#include "compiler/tile/operations.h"

namespace tw::tile {

/// The Parallel loop that does a copy.
ir::Stmt copy_loop(const Copy& copy, const Span& span);

/// The same for a fill.
ir::Stmt fill_loop(const Region& region, const ir::Expr& value, const Span& span);

/// A Parallel loop over a region's long axes, or one iteration if it has none, that stores what `value` gives for the
/// offsets along those axes.
ir::Stmt store_loop(const Region& destination, const Span& span,
                    const std::function<ir::Expr(const std::vector<ir::Expr>& offsets)>& value);

}  // namespace tw::tile
