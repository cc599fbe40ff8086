#pragma once

#include <unordered_map>

#include "compiler/passes/pipeline_schedule.h"

namespace tw::cuda {

/// For a tile, the buffer that holds it once for each stage.
using Rings = std::unordered_map<ir::Buffer, ir::Buffer>;

/// A new ring for the tile of each of the schedule's producers.
Rings rings_for(const passes::PipelineSchedule& schedule);

/// `stmt` on one slot of each ring.
ir::Stmt in_slot(const ir::Stmt& stmt, const Rings& rings, const ir::Expr& slot);

/// Makes a loop's extent safe to use in every iteration and after the last. Returns what must precede the loop.
ir::Stmt fix_extent(tile::Pipelined& loop, const Span& span);

}  // namespace tw::cuda
