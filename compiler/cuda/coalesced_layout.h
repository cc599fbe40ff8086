#pragma once

#include "compiler/ir/analyzer.h"
#include "compiler/tile/operations.h"

namespace tw::cuda {

/// Spreads a box over the threads: each takes `run` neighbours along the last axis, and neighbouring threads take
/// neighbouring runs. `run` divides the last extent.
tile::FragmentLayout coalesced_layout(const std::vector<int64_t>& extents, int64_t threads, int64_t run);

/// The layout of a loop that nothing else constrains, with runs as long as its accesses to memory can be vectors.
tile::FragmentLayout coalesced_layout(const tile::Parallel& loop, int64_t threads, const ir::Analyzer& analyzer);

}  // namespace tw::cuda
