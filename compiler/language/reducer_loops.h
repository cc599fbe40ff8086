#pragma once

#include <map>

#include "compiler/ir/stmt.h"

namespace tw::language {

/// Rewrites each Parallel loop in which several iterations update one element of a reducer, so that each has an element
/// of its own in a fragment, which is then reduced. A loop whose updates do not fit that form runs in series.
ir::Stmt separate_updates(const ir::Stmt& body, const std::map<ir::Buffer, ir::Op>& reducers);

}  // namespace tw::language
