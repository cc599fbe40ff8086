#pragma once

#include "compiler/ir/stmt.h"
#include "compiler/source/error.h"

namespace tw::passes {

/// A warning for each element access and each region of a tile operation that is not provably inside its buffer, given
/// the ranges of the loops and the conditions and asserts that guard it. `module` is a kernel as it was read.
std::vector<Warning> find_out_of_bounds(const ir::Module& module);

}  // namespace tw::passes
