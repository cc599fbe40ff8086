#pragma once

#include "compiler/ir/stmt.h"

namespace tw::language {

/// Of a Marked with no body, at which all blocks of a grid meet.
inline constexpr std::string_view kGridBarrierMark = "grid_barrier";

/// Cuts a launch's body at its outermost grid barriers, into the bodies of launches that run in turn. Each starts with
/// the declarations before it. Throws Error if a block would keep anything else across a barrier.
std::vector<ir::Stmt> phases_of(const ir::Stmt& body);

}  // namespace tw::language
