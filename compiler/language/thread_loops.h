#pragma once

#include "compiler/ir/stmt.h"
#include "compiler/tile/operations.h"

// The loops of T.thread_binding, as they are traced and as they reach the tile dialect.
namespace tw::language {

/// Of a Marked with no body, at which the threads of a block meet.
inline constexpr std::string_view kBarrierMark = "barrier";

bool is_barrier(const ir::Stmt& stmt);
using tile::is_collective;

/// `loop`, whose extent is static, marked as running over an index such as "threadIdx.x".
ir::Stmt bind_loop(std::string_view index, const ir::For& loop, const Span& span);
/// The index of such a statement; empty for any other.
std::string_view bound_index(const ir::Stmt& stmt);
const ir::For& bound_loop(const ir::Stmt& stmt);

/// Turns each loop over a thread index into Parallel loops, one for each stretch in which the threads need not meet.
/// They meet at barriers, tile operations and inner thread loops, and between the writes and reads of a tile. What a
/// thread carries from one stretch to the next goes into a tile with a place for each thread. Throws Error.
ir::Stmt lower_thread_loops(const ir::Stmt& stmt);

}  // namespace tw::language
