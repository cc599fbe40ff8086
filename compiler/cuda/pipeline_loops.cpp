#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/rings.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/pipeline_schedule.h"

namespace tw::cuda {
namespace {

using ir::Expr;
using ir::Stmt;

Stmt commit(const Span& span) { return ir::call_statement("tw_cp_async_commit", {}, span); }

Stmt wait_until_pending(int groups, const Span& span) {
  return ir::call_statement("tw_cp_async_wait<" + std::to_string(groups) + ">", {}, span);
}

/// Each iteration waits for its own tiles, refills the slot that the last one read, and computes. Every iteration
/// commits a group, even an empty one, so that the wait always counts back the same distance.
Stmt run_ahead(const tile::Pipelined& loop, const passes::PipelineSchedule& schedule, const Rings& rings,
               const Context& context, const Span& span) {
  const int stages = schedule.stages;
  const auto issue = [&](const Expr& iteration) {
    const Stmt copies = duplicate(ir::seq(schedule.producers), {{loop.var.get(), iteration}});
    return ir::seq({guarded(less(iteration, loop.extent), in_slot(copies, rings, iteration % stages)), commit(span)});
  };
  const Expr early = ir::variable(loop.var->name, loop.var->type, span);
  const Stmt body = ir::seq({
      wait_until_pending(stages - 2, span),
      ir::call_statement("tw_barrier", {}, span),
      marked(kAheadMark, issue(loop.var + (stages - 1)), span),
      in_slot(ir::seq(schedule.consumers), rings, loop.var % stages),
  });
  return ir::seq({marked(kAsyncMark, ir::loop(early, stages - 1, issue(early), ir::LoopMode::Unrolled), span),
                  passes::pipeline_loop(loop, body, context, span)});
}

}  // namespace

ir::Launch pipeline_loops(ir::Launch launch, const Context& context) {
  Rings rings;
  const Stmt body = rewrite_stmts(launch.body, [&](const Stmt& stmt) {
    if (!stmt.as<tile::Pipelined>()) return stmt;
    tile::Pipelined loop = *stmt.as<tile::Pipelined>();
    const Span& span = stmt.span();
    const passes::PipelineSchedule schedule = passes::schedule_pipeline(loop, launch);
    if (schedule.producers.empty()) return passes::pipeline_loop(loop, loop.body, context, span);
    if (schedule.stages == 1) {
      const Stmt in_turn = ir::seq({marked(kAsyncMark, ir::seq(schedule.producers), span), commit(span),
                                    wait_until_pending(0, span), ir::seq(schedule.consumers)});
      return passes::pipeline_loop(loop, in_turn, context, span);
    }

    const Rings own = rings_for(schedule);
    rings.insert(own.begin(), own.end());
    const Stmt counting = fix_extent(loop, span);
    return ir::seq({counting, run_ahead(loop, schedule, own, context, span)});
  });
  launch.body = replace_buffers(body, rings);
  return launch;
}

}  // namespace tw::cuda
