#include <algorithm>

#include "compiler/cuda/barrier_ring.h"
#include "compiler/cuda/bulk_copies.h"
#include "compiler/cuda/gemm_plan.h"
#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/producer_loops.h"
#include "compiler/cuda/registers.h"
#include "compiler/cuda/rings.h"
#include "compiler/cuda/shared_tiles.h"
#include "compiler/cuda/warpgroup_gemm.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/block.h"
#include "compiler/tile/effects.h"

namespace tw::cuda {
namespace {

using ir::Expr;
using ir::Stmt;

using passes::tile_of;

/// The largest box that cuts a tile's panels into a multiple of `loaders` pieces, if there is one.
std::optional<Box> box_for(const ir::Buffer& tile, int loaders) {
  const std::vector<int64_t> shape = static_shape(tile);
  const int64_t height = shape.end()[-2];
  const int64_t columns = panel_bytes(tile) / tile->type.bytes();
  for (int64_t rows = std::min(height, kMostBoxExtent); rows > 0; rows -= kSwizzleRows) {
    if (height % rows == 0 && height / rows * (shape.back() / columns) % loaders == 0) return Box{rows, columns};
  }
  return std::nullopt;
}

/// Neighbours along an axis of the grid, which load a tile together if they all need the same.
struct Cluster {
  int size = 1;
  size_t axis = 0;

  bool shares(const ProducerLoop& loop, size_t producer) const {
    return size > 1 && !loop.sources[producer][axis] && box_for(tile_of(loop.schedule.producers[producer]), size);
  }

  /// In one iteration of each loop. The blocks wait for each other, so they must all run the same iterations.
  int64_t shared_bytes(const std::vector<ProducerLoop>& loops) const {
    int64_t bytes = 0;
    for (const ProducerLoop& loop : loops) {
      if (loop.control[axis]) return 0;
      for (size_t producer = 0; producer < loop.sources.size(); ++producer) {
        if (shares(loop, producer)) bytes += byte_size(tile_of(loop.schedule.producers[producer]));
      }
    }
    return bytes;
  }
};

Cluster choose_cluster(const ir::Launch& launch, const std::vector<ProducerLoop>& loops, int size) {
  Cluster best;
  for (size_t axis = 0; axis < std::min<size_t>(launch.grid.size(), 2); ++axis) {
    const Cluster cluster{size, axis};
    const bool divides = as_int(launch.grid[axis]).value() % size == 0;
    if (divides && cluster.shared_bytes(loops) > best.shared_bytes(loops)) best = cluster;
  }
  return best;
}

/// Makes the cluster's axis the first, and keeps the order in which the blocks start.
void form_clusters(ir::Launch& launch, const Cluster& cluster) {
  launch.cluster = cluster.size;
  if (cluster.axis == 0) return;
  std::swap(launch.block_vars[0], launch.block_vars[1]);
  std::swap(launch.grid[0], launch.grid[1]);
  launch.raster =
      launch.raster.panel > 0 ? ir::Raster{launch.raster.panel, !launch.raster.by_column} : ir::Raster{1, true};
}

/// Rewrites one loop so that each iteration first loads its tiles, as the producer, and then uses them.
class LoopSpecializer {
 public:
  LoopSpecializer(const ProducerLoop& loop, const ir::Launch& launch, const Cluster& cluster, const Context& context)
      : ring(loop.schedule.stages, cluster.size, loop.stmt.span()),
        tiles(rings_for(loop.schedule)),
        loop_(loop),
        launch_(launch),
        cluster_(cluster),
        context_(context),
        layouts_(passes::layouts_in(launch.body)),
        span_(loop.stmt.span()) {}

  Stmt run() const {
    tile::Pipelined loop = *loop_.stmt.as<tile::Pipelined>();
    const Stmt counting = fix_extent(loop, span_);
    const Expr slot = ir::variable("slot", ir::kInt32, span_);
    const bool overlaps = std::ranges::all_of(loop_.schedule.consumers, [&](const Stmt& stmt) {
      return is_warpgroup_gemm(stmt, launch_.threads, context_, layouts_) && is_int(stmt.as<tile::Gemm>()->clear, 0);
    });
    const Stmt body = ir::seq({marked(kProducerMark, produce(), span_),
                               {ir::Let{slot, ring.consumer.slot()}, span_},
                               ring.await(slot),
                               overlaps ? multiply_ahead(slot, loop.var) : consume(slot),
                               ring.consumer.advance()});
    return ir::seq(
        {counting, passes::pipeline_loop(loop, body, context_, span_), overlaps ? drain(loop.extent) : Stmt()});
  }

  const BarrierRing ring;
  const Rings tiles;

 private:
  Stmt produce() const {
    const Expr slot = ir::variable("slot", ir::kInt32, span_);
    int64_t bytes = 0;
    std::vector<Stmt> loads;
    for (size_t producer = 0; producer < loop_.sources.size(); ++producer) {
      const Stmt& stmt = loop_.schedule.producers[producer];
      bytes += byte_size(tile_of(stmt));
      const Stmt copy = in_slot(stmt, tiles, slot);
      loads.push_back(load_boxes(*copy.as<tile::Copy>(), slot, cluster_.shares(loop_, producer), stmt.span()));
    }
    return ir::seq({{ir::Let{slot, ring.producer.slot()}, span_},
                    ring.claim(slot, bytes),
                    ir::seq(loads),
                    ring.producer.advance()});
  }

  /// Of a tile that the cluster shares, each block loads its part for all.
  Stmt load_boxes(const tile::Copy& copy, const Expr& slot, bool shared, const Span& span) const {
    const tile::Region& tile = copy.destination;
    const int loaders = shared ? cluster_.size : 1;
    const Box box = box_for(tile.buffer, loaders).value();
    const int64_t in_panel = tile.extents.end()[-2] / box.rows;
    const int64_t count = in_panel * (tile.extents.back() / box.columns) / loaders;
    const Expr own = ir::variable("box", ir::kInt32, span);
    const Expr number = launch_.block_vars[cluster_.axis] % loaders * count + own;
    const Expr row = number % in_panel * box.rows;
    const Expr column = number / in_panel * box.columns;
    std::vector<Expr> leading = {address(tile.buffer, matrix_element(tile, row, column), span), ring.full(slot)};
    if (shared) leading.push_back(ir::index_constant((1 << loaders) - 1, span));
    const Stmt load =
        bulk_copy(shared ? "tw_tma_multicast" : "tw_tma_load", leading, copy.source, box, row, column, span);
    return ir::loop(own, count, load, ir::LoopMode::Unrolled);
  }

  Stmt consume(const Expr& slot) const {
    const Stmt work = ir::seq(loop_.schedule.consumers);
    const tile::Effects plain = tile::effects_of(rewrite_stmts(work, [&](const Stmt& stmt) {
      return is_warpgroup_gemm(stmt, launch_.threads, context_, layouts_) ? Stmt() : stmt;
    }));
    // One lane releases the slot, and TMA's next write must stay behind every lane's plain accesses to it.
    const bool needs_order = std::ranges::any_of(tiles, [&](const auto& it) { return plain.touches(it.first); });
    const Stmt order = ir::seq({proxy_fence(span_), ir::call_statement("tw_warp_barrier", {}, span_)});
    return ir::seq({in_slot(work, tiles, slot), needs_order ? order : Stmt(), ring.release(slot)});
  }

  /// Starts this iteration's gemms before it waits for the last one's, so that the tensor cores never run dry.
  Stmt multiply_ahead(const Expr& slot, const Expr& iteration) const {
    std::vector<Stmt> gemms = loop_.schedule.consumers;
    for (Stmt& gemm : gemms) gemm = marked(kInFlightMark, in_slot(gemm, tiles, slot), gemm.span());
    return ir::seq({ir::seq(gemms), wait_for_gemms(gemms.size(), span_), release_previous(iteration)});
  }

  Stmt drain(const Expr& iterations) const {
    std::vector<Stmt> stmts = {wait_for_gemms(0, span_)};
    for (const Stmt& gemm : loop_.schedule.consumers) {
      stmts.push_back(pin_accumulator(layouts_.at(gemm.as<tile::Gemm>()->c.buffer), span_));
    }
    const bool runs_once = std::ranges::count(statements_of(launch_.body), loop_.stmt) > 0;
    const Stmt release = release_previous(iterations);
    stmts.push_back(runs_once ? marked(kBetweenTilesMark, release, span_) : release);
    return ir::seq(stmts);
  }

  Stmt release_previous(const Expr& iterations_done) const {
    return guarded(less(ir::index_constant(0, span_), iterations_done), ring.release(ring.consumer.slot_before()));
  }

  const ProducerLoop& loop_;
  const ir::Launch& launch_;
  const Cluster cluster_;
  const Context& context_;
  const passes::Layouts layouts_;
  const Span span_;
};

/// The producer may fill any ring at the start, so nothing that is used before the last ring shares memory with one.
bool rings_fit(const Stmt& body, const Target& target) {
  std::vector<Stmt> stmts = statements_of(body);
  while (!holds_mark(stmts.back(), kProducerMark)) stmts.pop_back();
  return unshared_bytes(ir::seq(stmts)) <= target.max_shared_bytes;
}

}  // namespace

ir::Launch specialize_pipelines(ir::Launch launch, const Context& context) {
  const Target& target = context.target;
  if (!has_warpgroups(target) || context.knobs.tma == 0 || launch.threads + kWarpgroupSize > target.max_threads) {
    return launch;
  }
  const std::vector<ProducerLoop> loops = find_producer_loops(launch, context);
  if (loops.empty() || !fits_beside_producers(launch, 1, target)) return launch;

  const Cluster cluster = choose_cluster(launch, loops, context.knobs.cluster);
  const Span span = loops.front().stmt.span();
  std::vector<Stmt> allocations;
  std::vector<Stmt> setup;
  std::vector<Stmt> finish;
  Rings tiles;
  Stmt body = launch.body;
  for (const ProducerLoop& loop : loops) {
    const LoopSpecializer specializer(loop, launch, cluster, context);
    body = rewrite_stmts(body, [&](const Stmt& stmt) { return stmt == loop.stmt ? specializer.run() : stmt; });
    allocations.push_back(specializer.ring.allocate());
    setup.push_back(specializer.ring.initialize(launch.thread_var, launch.threads));
    finish.push_back(reserve(specializer.ring.barriers, span));
    for (const Stmt& producer : loop.schedule.producers) {
      tiles[tile_of(producer)] = specializer.tiles.at(tile_of(producer));
      setup.push_back(reserve(tiles[tile_of(producer)], span));
    }
  }
  if (!rings_fit(body, target)) return launch;

  setup.push_back(ir::call_statement(cluster.size > 1 ? "tw_cluster_start" : "tw_barrier", {}, span));
  // A block must outlive the last release that a neighbour sends it.
  if (cluster.size > 1) finish.push_back(ir::call_statement("tw_cluster_barrier", {}, span));

  std::vector<Stmt> stmts = statements_of(replace_buffers(body, tiles));
  const auto first_work = std::ranges::find_if_not(stmts, is_declaration);
  stmts.insert(first_work, {ir::seq(allocations), marked(kSetupMark, ir::seq(setup), span)});
  launch.body = ir::seq({ir::seq(stmts), marked(kFinishMark, ir::seq(finish), span)});
  form_clusters(launch, cluster);
  return launch;
}

}  // namespace tw::cuda
