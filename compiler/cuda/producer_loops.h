#pragma once

#include "compiler/cuda/dependence.h"
#include "compiler/passes/pipeline_schedule.h"

namespace tw::cuda {

/// A pipelined loop that feeds a warpgroup gemm, and whose tiles one thread can load by TMA on its own.
struct ProducerLoop {
  ir::Stmt stmt;
  passes::PipelineSchedule schedule;
  Dependence::Causes control;               ///< Of whether and how often the loop's body runs.
  std::vector<Dependence::Causes> sources;  ///< Of the region that each producer reads.
};

/// In program order. `launch` has its gemms prepared and its allocations hoisted.
std::vector<ProducerLoop> find_producer_loops(const ir::Launch& launch, const passes::Context& context);

}  // namespace tw::cuda
