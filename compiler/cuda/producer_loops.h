#pragma once

#include "compiler/cuda/dependence.h"
#include "compiler/passes/pipeline_schedule.h"

namespace tw::cuda {

/// A pipelined loop that feeds a warpgroup gemm, and has tiles that TMA can load.
struct ProducerLoop {
  ir::Stmt stmt;
  passes::PipelineSchedule schedule;        ///< Its producers are those loads. Any others count among the consumers.
  Dependence::Causes control;               ///< Of whether and how often the loop's body runs.
  std::vector<Dependence::Causes> sources;  ///< Of the region that each producer reads.
  int64_t other_bytes = 0;                  ///< Of the tiles that are left to cp.async, in one stage.

  /// Whether a thread that runs ahead of the others can work out what to load.
  bool is_foreseeable() const;
};

/// In program order. `launch` has its gemms prepared and its allocations hoisted.
std::vector<ProducerLoop> find_producer_loops(const ir::Launch& launch, const passes::Context& context);

/// The outermost copies that TMA can make, each of which is the only write of a tile that a warpgroup gemm reads later.
std::vector<ir::Stmt> find_single_loads(const ir::Launch& launch, const passes::Context& context);

}  // namespace tw::cuda
