#pragma once

#include <vector>

#include "compiler/ir/stmt.h"

// What a whole program in the tile dialect does with its params' first contents. Results are in the params' order.
namespace tw::tensors {

/// The params that the kernel's text reads before it writes them, other than its declared results.
std::vector<ir::Buffer> params_read_first(const ir::Function& function);

/// Those of them, of integers or bools, whose values reach an index, a region's origin, a loop's bound or a condition.
std::vector<ir::Buffer> index_params(const ir::Function& function);

}  // namespace tw::tensors
