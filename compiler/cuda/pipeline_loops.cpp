#include <utility>

#include "compiler/cuda/passes.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/pipeline_schedule.h"

namespace tw::cuda {
namespace {

using ir::Expr;
using ir::Stmt;

/// For a tile, the buffer that holds it once for each stage.
using Rings = std::unordered_map<ir::Buffer, ir::Buffer>;

/// `stmt` on one slot of each ring.
Stmt in_slot(const Stmt& stmt, const Rings& rings, const Expr& slot) {
  const auto redirect = [&](ir::Buffer& buffer, std::vector<Expr>& indices) {
    const auto ring = rings.find(buffer);
    if (ring == rings.end()) return false;
    buffer = ring->second;
    indices.insert(indices.begin(), slot);
    return true;
  };
  const auto redirected = [&]<class Node>(Node node, std::initializer_list<tile::Region Node::*> regions,
                                          const Span& span) {
    for (const auto member : regions) {
      tile::Region& region = node.*member;
      if (redirect(region.buffer, region.starts)) region.extents.insert(region.extents.begin(), 1);
    }
    return Stmt(std::move(node), span);
  };
  const Stmt elements_done = rewrite_accesses(stmt, [&](ir::Access access) {
    redirect(access.buffer, access.indices);
    return access;
  });
  return rewrite_stmts(elements_done, [&](const Stmt& part) {
    if (const auto* copy = part.as<tile::Copy>())
      return redirected(*copy, {&tile::Copy::source, &tile::Copy::destination}, part.span());
    if (const auto* gemm = part.as<tile::Gemm>())
      return redirected(*gemm, {&tile::Gemm::a, &tile::Gemm::b}, part.span());
    return part;
  });
}

Stmt marked(std::string_view mark, const Stmt& body, const Span& span) {
  return {ir::Marked{std::string(mark), body}, span};
}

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
    const Stmt copies = substitute(ir::seq(schedule.producers), {{loop.var.get(), iteration}});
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

    Rings own;
    for (const Stmt& producer : schedule.producers) {
      const ir::Buffer& tile = producer.as<tile::Copy>()->destination.buffer;
      std::vector<int64_t> shape = static_shape(tile);
      shape.insert(shape.begin(), schedule.stages);
      rings[tile] = own[tile] = ir::make_buffer(tile->name, tile->type, shape, tile->scope, tile->span);
    }
    if (as_int(loop.extent)) return run_ahead(loop, schedule, own, context, span);
    // The extent is used in every iteration, and must not change.
    const Expr count = ir::variable("count", loop.extent->type, span);
    const Stmt counting(ir::Let{count, std::exchange(loop.extent, count)}, span);
    return ir::seq({counting, run_ahead(loop, schedule, own, context, span)});
  });
  launch.body = replace_buffers(body, rings);
  return launch;
}

}  // namespace tw::cuda
