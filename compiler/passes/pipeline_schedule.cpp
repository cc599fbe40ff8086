#include "compiler/passes/pipeline_schedule.h"

#include <algorithm>

#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"

namespace tw::passes {
namespace {

/// The effects of a launch apart from one of its loops.
tile::Effects effects_around(const tile::Pipelined& loop, const ir::Launch& launch) {
  return tile::effects_of(rewrite_stmts(launch.body, [&](const ir::Stmt& stmt) {
    const auto* other = stmt.as<tile::Pipelined>();
    return other && other->var == loop.var ? ir::Stmt() : stmt;
  }));
}

/// Whether what the copy reads is known, and final, before the loop starts.
bool has_fixed_source(const tile::Copy& copy, const ir::Stmt& body, const tile::Effects& in_loop) {
  const auto is_fixed = [&](const ir::Buffer& buffer) {
    return (buffer->scope == ir::Scope::Global || buffer->scope == ir::Scope::Local) && !in_loop.writes(buffer);
  };
  return copy.source.buffer->scope == ir::Scope::Global && is_fixed(copy.source.buffer) &&
         std::ranges::all_of(copy.source.starts, [&](const ir::Expr& start) {
           return !uses_variable_of(start, body) && std::ranges::all_of(tile::effects_of(start).read, is_fixed);
         });
}

}  // namespace

PipelineSchedule schedule_pipeline(const tile::Pipelined& loop, const ir::Launch& launch) {
  const std::vector<ir::Stmt> stmts = statements_of(loop.body);
  std::vector<tile::Effects> effects;
  effects.reserve(stmts.size());
  for (const ir::Stmt& stmt : stmts) effects.push_back(tile::effects_of(stmt));
  const tile::Effects in_loop = tile::effects_of(loop.body);
  const tile::Effects around = effects_around(loop, launch);
  const bool runs_through = !jumps_out(loop.body);

  const auto produces = [&](size_t position) {
    const auto* copy = stmts[position].as<tile::Copy>();
    if (!copy || !runs_through || !has_fixed_source(*copy, loop.body, in_loop)) return false;
    const ir::Buffer& tile = copy->destination.buffer;
    for (size_t other = 0; other < stmts.size(); ++other) {
      if (other < position ? effects[other].touches(tile) : other > position && effects[other].writes(tile))
        return false;
    }
    return tile->scope == ir::Scope::Shared && is_whole(copy->destination) && !around.touches(tile);
  };

  PipelineSchedule schedule;
  for (size_t position = 0; position < stmts.size(); ++position) {
    (produces(position) ? schedule.producers : schedule.consumers).push_back(stmts[position]);
  }
  schedule.stages =
      static_cast<int>(std::max<int64_t>(std::min<int64_t>(loop.stages, as_int(loop.extent).value_or(loop.stages)), 1));
  return schedule;
}

ir::Stmt pipeline_loop(const tile::Pipelined& loop, ir::Stmt body, const Context& context, const Span& span) {
  const int64_t asked = context.plain ? 1 : context.knobs.unroll;
  const auto factor = static_cast<int>(std::clamp<int64_t>(as_int(loop.extent).value_or(asked), 1, asked));
  return {ir::For{loop.var, loop.extent, std::move(body), ir::LoopMode::Unrolled, factor}, span};
}

}  // namespace tw::passes
