#include <algorithm>

#include "compiler/cuda/fed_loop.h"
#include "compiler/cuda/gemm_plan.h"
#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/registers.h"
#include "compiler/cuda/shared_tiles.h"
#include "compiler/cuda/warpgroup_gemm.h"
#include "compiler/ir/traverse.h"

namespace tw::cuda {
namespace {

using ir::Stmt;

/// Gives an outermost copy a ring of one slot, which a persistent block releases after the tile's last use.
Stmt feed_once(const Stmt& body, const Stmt& copy, const Feed& feed, const Stmt& fill) {
  const Span& span = copy.span();
  const ir::Expr slot = ir::index_constant(0, span);
  std::vector<Stmt> stmts = statements_of(body);
  *std::ranges::find(stmts, copy) = ir::seq({fill, feed.ring.await(slot)});
  Stmt& last = *std::find_if(stmts.rbegin(), stmts.rend(), [&](const Stmt& stmt) { return feed.serves(stmt); });
  last = ir::seq({last, marked(kBetweenTilesMark, ir::seq({feed.release(slot), feed.ring.consumer.advance()}), span)});
  for (Stmt& stmt : stmts) {
    if (feed.serves(stmt)) stmt = in_slot(stmt, feed.tiles, slot);
  }
  return ir::seq(stmts);
}

/// Any ring may be filled at the start, so nothing that is used before the last ring shares memory with one.
bool rings_fit(const Stmt& body, const std::vector<ProducerLoop>& loops, const Target& target) {
  std::vector<Stmt> stmts = statements_of(body);
  while (!holds_mark(stmts.back(), kSignalMark)) stmts.pop_back();
  int64_t bytes = unshared_bytes(ir::seq(stmts));
  for (const ProducerLoop& loop : loops) bytes += loop.other_bytes * (loop.schedule.stages - 1);
  return bytes <= target.max_shared_bytes;
}

/// `fed` with its rings, and their barriers' beginning and end.
Stmt with_rings(const FedCode& fed, const ir::Launch& launch, const Cluster& cluster, const Span& span) {
  std::vector<Stmt> allocations;
  std::vector<Stmt> setup;
  std::vector<Stmt> finish;
  Rings tiles;
  for (const Feed& feed : fed.feeds) {
    allocations.push_back(feed.ring.allocate());
    setup.push_back(feed.ring.initialize(launch.thread_var, launch.threads));
    for (const ir::Buffer& buffer : feed.buffers()) setup.push_back(reserve(buffer, span));
    finish.push_back(reserve(feed.ring.barriers, span));
    tiles.insert(feed.tiles.begin(), feed.tiles.end());
  }
  setup.push_back(ir::call_statement(cluster.size > 1 ? "tw_cluster_start" : "tw_barrier", {}, span));
  // A block must outlive the last release that a neighbour sends it.
  if (cluster.size > 1) finish.push_back(ir::call_statement("tw_cluster_barrier", {}, span));

  std::vector<Stmt> stmts = statements_of(replace_buffers(fed.code, tiles));
  const auto first_work = std::ranges::find_if_not(stmts, is_declaration);
  stmts.insert(first_work, {ir::seq(allocations), marked(kSetupMark, ir::seq(setup), span)});
  return ir::seq({ir::seq(stmts), marked(kFinishMark, ir::seq(finish), span)});
}

}  // namespace

ir::Launch specialize_pipelines(ir::Launch launch, const Context& context) {
  const Target& target = context.target;
  if (!has_warpgroups(target) || context.knobs.tma == 0) return launch;
  const std::vector<ProducerLoop> loops = find_producer_loops(launch, context);
  if (loops.empty()) return launch;
  const bool has_producer =
      context.knobs.warp_specialize != 0 && std::ranges::all_of(loops, &ProducerLoop::is_foreseeable) &&
      launch.threads + kWarpgroupSize <= target.max_threads && fits_beside_producers(launch, 1, target);
  const Cluster cluster = choose_cluster(launch, loops, context.knobs.cluster);

  FedCode all{launch.body};
  for (const ProducerLoop& loop : loops) {
    const FedCode fed = feed_loop(loop, launch, cluster, has_producer, context);
    all.code = rewrite_stmts(all.code, [&](const Stmt& stmt) { return stmt == loop.stmt ? fed.code : stmt; });
    all.feeds.insert(all.feeds.end(), fed.feeds.begin(), fed.feeds.end());
  }
  if (!rings_fit(all.code, loops, target)) return launch;

  const passes::Layouts layouts = passes::layouts_in(launch.body);
  for (const Stmt& copy : find_single_loads(launch, context)) {
    const Stmt plain = rewrite_stmts(launch.body, [&](const Stmt& stmt) {
      return stmt == copy || is_warpgroup_gemm(stmt, launch.threads, context, layouts) ? Stmt() : stmt;
    });
    const Feed feed({{copy}}, 1, launch.block_vars[0], plain);
    const Stmt code = feed_once(all.code, copy, feed, by_loader(feed.fill(), has_producer, launch.thread_var));
    if (!rings_fit(code, loops, target)) continue;
    all.code = code;
    all.feeds.push_back(feed);
  }
  launch.body = with_rings(all, launch, cluster, loops.front().stmt.span());
  form_clusters(launch, cluster);
  return launch;
}

}  // namespace tw::cuda
