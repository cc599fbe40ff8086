#pragma once

#include "compiler/ir/stmt.h"

namespace tw::tile {

/// The body of a launch, with each int64 counter, variable and operation in int32 where its range is known to fit.
/// No value changes. That changes the types of variables, so it throws std::logic_error if it meets a block.
ir::Stmt normalize_index_types(const ir::Launch& launch);

}  // namespace tw::tile
