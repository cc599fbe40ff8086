#include "compiler/cpu/passes.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/pipeline_schedule.h"

namespace tw::cpu {

ir::Launch prefetch_pipelines(ir::Launch launch, const Context& context) {
  launch.body = rewrite_stmts(launch.body, [&](const ir::Stmt& stmt) {
    const auto* loop = stmt.as<tile::Pipelined>();
    if (loop == nullptr) return stmt;
    const passes::PipelineSchedule schedule = passes::schedule_pipeline(*loop, launch);
    std::vector<ir::Stmt> body;
    if (schedule.stages > 1 && !context.plain) {
      const ir::Expr ahead = loop->var + (schedule.stages - 1);
      for (const ir::Stmt& producer : schedule.producers) {
        if (!producer.as<tile::Copy>()) continue;
        tile::Region source = producer.as<tile::Copy>()->source;
        for (ir::Expr& start : source.starts) start = substitute(start, {{loop->var.get(), ahead}});
        body.emplace_back(tile::Prefetch{less(ahead, loop->extent), std::move(source)}, producer.span());
      }
    }
    body.push_back(loop->body);
    return passes::pipeline_loop(*loop, ir::seq(body), context, stmt.span());
  });
  return launch;
}

}  // namespace tw::cpu
