#include "compiler/cuda/feed.h"

#include <algorithm>
#include <utility>

#include "compiler/cuda/clusters.h"
#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/warpgroup_gemm.h"
#include "compiler/tile/block.h"
#include "compiler/tile/effects.h"

namespace tw::cuda {

using ir::Expr;
using ir::Stmt;

Feed::Feed(std::vector<Load> loads, int stages, Expr place, const Stmt& plain_code)
    : ring(stages, std::ranges::max(loads, {}, &Load::loaders).loaders, loads.front().copy.span()),
      loads_(std::move(loads)),
      place_(std::move(place)),
      span_(loads_.front().copy.span()) {
  for (const Load& load : loads_) tiles.merge(rings_for({.producers = {load.copy}, .stages = stages}));
  is_read_plainly_ = serves(plain_code);
}

Stmt Feed::fill() const {
  const Expr slot = ir::variable("slot", ir::kInt32, span_);
  int64_t bytes = 0;
  std::vector<Stmt> boxes;
  for (const Load& load : loads_) {
    bytes += byte_size(passes::tile_of(load.copy));
    boxes.push_back(load_boxes(load, slot));
  }
  return ir::seq(
      {{ir::Let{slot, ring.producer.slot()}, span_}, ring.claim(slot, bytes), ir::seq(boxes), ring.producer.advance()});
}

Stmt Feed::load_boxes(const Load& load, const Expr& slot) const {
  const Span& span = load.copy.span();
  const tile::Copy copy = *in_slot(load.copy, tiles, slot).as<tile::Copy>();
  const tile::Region& tile = copy.destination;
  const Box box = box_for(tile.buffer, load.loaders).value();
  const int64_t in_panel = tile.extents.end()[-2] / box.rows;
  const int64_t count = in_panel * (tile.extents.back() / box.columns) / load.loaders;
  const Expr own = ir::variable("box", ir::kInt32, span);
  const Expr number = place_ % load.loaders * count + own;
  const Expr row = number % in_panel * box.rows;
  const Expr column = number / in_panel * box.columns;
  std::vector<Expr> leading = {address(tile.buffer, matrix_element(tile, row, column), span), ring.full(slot)};
  if (load.loaders > 1) leading.push_back(ir::index_constant((1 << load.loaders) - 1, span));
  const Stmt start =
      bulk_copy(load.loaders > 1 ? "tw_tma_multicast" : "tw_tma_load", leading, copy.source, box, row, column, span);
  return ir::loop(own, count, start, ir::LoopMode::Unrolled);
}

Stmt Feed::release(const Expr& slot) const {
  std::vector<Stmt> stmts;
  for (const ir::Buffer& buffer : buffers()) stmts.push_back(reserve(buffer, span_));
  // One lane releases the slot, and TMA's next write must stay behind every lane's plain accesses to it.
  if (is_read_plainly_)
    stmts.push_back(ir::seq({proxy_fence(span_), ir::call_statement("tw_warp_barrier", {}, span_)}));
  stmts.push_back(ring.release(slot));
  return marked(kSignalMark, ir::seq(stmts), span_);
}

bool Feed::serves(const Stmt& stmt) const {
  const tile::Effects effects = tile::effects_of(stmt);
  return std::ranges::any_of(tiles, [&](const auto& entry) { return effects.touches(entry.first); });
}

std::vector<ir::Buffer> Feed::buffers() const {
  std::vector<ir::Buffer> all;
  all.reserve(loads_.size());
  for (const Load& load : loads_) all.push_back(tiles.at(passes::tile_of(load.copy)));
  return all;
}

Stmt by_loader(const Stmt& fill, bool has_producer, const Expr& thread) {
  if (!fill) return {};
  const Span& span = thread->span;
  if (has_producer) return marked(kProducerMark, fill, span);
  const Stmt in_warp =
      ir::seq({guarded(call(ir::kBool, "tw_elect", {}, span), fill), ir::call_statement("tw_warp_barrier", {}, span)});
  return marked(kSignalMark, guarded(less(thread, kWarpSize), in_warp), span);
}

}  // namespace tw::cuda
