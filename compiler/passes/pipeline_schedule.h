#pragma once

#include "compiler/passes/pass.h"
#include "compiler/tile/operations.h"

namespace tw::passes {

/// A pipelined loop's body in two parts. A target turns it into prefetches, or copies that run ahead.
struct PipelineSchedule {
  /// Copies and Parallel loops, perhaps under conditions, that fill a whole shared buffer from tensors. They may run
  /// any number of iterations early, given a slot of that buffer for each iteration in flight. They depend on the body
  /// through the loop's variable alone.
  std::vector<ir::Stmt> producers;
  /// The other statements, in their order.
  std::vector<ir::Stmt> consumers;
  /// How many iterations may be in flight: at least 1, and no more than the loop has.
  int stages = 1;
};

/// The buffer that a producer fills.
ir::Buffer tile_of(const ir::Stmt& producer);

/// `launch` holds `loop`, and has its allocations hoisted.
PipelineSchedule schedule_pipeline(const tile::Pipelined& loop, const ir::Launch& launch);

/// The plain loop that takes a pipelined loop's place, unrolled as the knob says.
ir::Stmt pipeline_loop(const tile::Pipelined& loop, ir::Stmt body, const Context& context, const Span& span);

}  // namespace tw::passes
