#include <fmt/core.h>

#include <algorithm>

#include "compiler/cuda/bulk_copies.h"
#include "compiler/cuda/gemm_plan.h"
#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/shared_tiles.h"
#include "compiler/cuda/warpgroup_gemm.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/analyzer.h"
#include "compiler/tile/effects.h"

namespace tw::cuda {
namespace {

using ir::Expr;
using ir::Stmt;

/// One stmatrix stores a square of this side, and a warp's rows of an accumulator come in runs of it.
constexpr int64_t kSquare = 16;

/// Each warp sends its part of an accumulator to a tensor on its own, box by box: through stmatrix into the next of its
/// slots in shared memory, and from there by TMA, while it goes on.
class StagedStore {
 public:
  StagedStore(tile::Copy copy, const GemmPlan& plan, const ir::Launch& launch, Span span)
      : copy_(std::move(copy)),
        layout_(plan.layout(2)),
        thread_(launch.thread_var),
        warps_(launch.threads / kWarpSize),
        span_(std::move(span)) {
    const int64_t columns = copy_.source.extents[1] / plan.warps[1];
    box_ = {kSquare, panel_bytes(columns * type().bytes()) / type().bytes()};
    boxes_across_ = columns / box_.columns;
    boxes_ = boxes_across_ * plan.repeats[0];
    row_step_ = plan.instruction->extent(0);
  }

  bool is_possible() const { return box_.columns >= kSquare; }

  /// As many slots as cost the SM no block. They divide the boxes, so that every tile starts at the first.
  ir::Buffer make_slots(int64_t other_bytes, const Target& target) const {
    const auto with = [&](int64_t slots) {
      return ir::make_buffer(copy_.destination.buffer->name + "_staging", type(),
                             {warps_, slots, box_.rows, box_.columns}, ir::Scope::Shared, span_);
    };
    const auto blocks = [&](int64_t slots) { return blocks_that_fit(other_bytes + byte_size(with(slots)), target); };
    // With no room beside the other buffers, the slots will take the place of some.
    int64_t slots = blocks(1) == 0 ? std::min<int64_t>(boxes_, 2) : boxes_;
    while (boxes_ % slots != 0 || blocks(slots) < blocks(1)) --slots;
    return with(slots);
  }

  Stmt lower(const ir::Buffer& staging) const {
    const int64_t slots = static_shape(staging)[1];
    const Expr box = ir::variable("box", ir::kInt32, span_);
    const Expr square = ir::variable("square", ir::kInt32, span_);
    const Expr zero = ir::index_constant(0, span_);
    const Expr lane = thread_ % kWarpSize;
    const auto staged = [&](const Expr& row, const Expr& column) {
      return address(staging, {thread_ / kWarpSize, box % slots, row, column}, span_);
    };
    // The registers are those in which the first thread holds the box, and the warp's corner says where it belongs.
    const Expr row = box / boxes_across_ * row_step_;
    const Expr column = box % boxes_across_ * box_.columns;
    const std::vector<Expr> corner =
        layout_.element(thread_ / kWarpSize * kWarpSize, std::vector(layout_.registers.size(), zero));

    const ir::Buffer& sums = copy_.source.buffer;
    const Stmt store = ir::call_statement(sums->type == type() ? "tw_stmatrix" : "tw_stmatrix_as_" + to_string(type()),
                                          {staged(lane % kSquare, square * kSquare + lane / kSquare * (kSquare / 2)),
                                           address(sums, {row, column + square * kSquare}, span_)},
                                          span_);
    const Stmt send = bulk_copy("tw_tma_store", {staged(zero, zero)}, copy_.destination, box_, corner[0] + row,
                                corner[1] + column, span_);
    const Stmt wait = ir::seq({wait_until_unread(slots - 1), ir::call_statement("tw_warp_barrier", {}, span_)});
    const Stmt free_slot(ir::If{less(box, slots), marked(kBetweenTilesMark, wait, span_), wait}, span_);
    const Stmt body = ir::seq({free_slot, loop(square, box_.columns / kSquare, store, ir::LoopMode::Unrolled), send});
    return marked(kOwnBuffersMark, loop(box, boxes_, body, ir::LoopMode::Unrolled), span_);
  }

  Stmt finish(const ir::Buffer& staging) const {
    return marked(kFinishMark, ir::seq({wait_until_unread(0), reserve(staging, span_)}), span_);
  }

 private:
  ir::Type type() const { return copy_.destination.buffer->type; }

  Stmt wait_until_unread(int64_t boxes) const {
    return ir::call_statement(fmt::format("tw_tma_store_wait<{}>", boxes), {}, span_);
  }

  tile::Copy copy_;
  tile::FragmentLayout layout_;
  Expr thread_;
  int64_t warps_;
  Span span_;
  Box box_{};
  int64_t boxes_across_ = 0;
  int64_t boxes_ = 0;
  int64_t row_step_ = 0;
};

class Stager {
 public:
  Stager(const ir::Launch& launch, const Context& context)
      : launch_(launch),
        context_(context),
        stmts_(statements_of(launch.body)),
        analyzer_(launch),
        layouts_(passes::layouts_in(launch.body)) {
    analyzer_.enter_all(launch.body);
    for_each_stmt(launch.body, [&](const Stmt& stmt) {
      const auto* gemm = stmt.as<tile::Gemm>();
      if (gemm == nullptr) return;
      const GemmPlan plan = plan_prepared_gemm(*gemm, launch.threads, context, layouts_);
      if (plan.by_warpgroups() && plan.wide_axis() == 1) plans_.emplace_back(static_shape(gemm->c.buffer), plan);
    });
  }

  Stmt run() {
    for (size_t position = 0; position < stmts_.size(); ++position) stage_at(position);
    return passes::with_layouts(ir::seq({ir::seq(allocations_), ir::seq(stmts_)}), layouts_);
  }

 private:
  /// The plan of an accumulator whose layout the fragment has, or may take; null if there is none.
  const GemmPlan* plan_for(const ir::Buffer& fragment) const {
    const auto known = layouts_.find(fragment);
    for (const auto& [shape, plan] : plans_) {
      if (fragment->scope == ir::Scope::Fragment && shape == static_shape(fragment) &&
          (known == layouts_.end() || known->second.fragment == plan.layout(2))) {
        return &plan;
      }
    }
    return nullptr;
  }

  /// The copy of an accumulator to a tensor may pass through a tile that serves nothing else.
  void stage_at(size_t position) {
    const auto* first = stmts_[position].as<tile::Copy>();
    const GemmPlan* plan = first != nullptr && is_whole(first->source) ? plan_for(first->source.buffer) : nullptr;
    if (plan == nullptr) return;
    const auto* second = position + 1 < stmts_.size() ? stmts_[position + 1].as<tile::Copy>() : nullptr;
    const ir::Buffer& between = first->destination.buffer;
    const bool passes_through = between->scope != ir::Scope::Global && is_whole(first->destination) &&
                                second != nullptr && second->source.buffer == between && is_whole(second->source) &&
                                second->destination.buffer->type == between->type;
    const tile::Copy copy{first->source, (passes_through ? second : first)->destination};
    if (!is_bulk_store(copy)) return;

    std::vector<Stmt> rest = stmts_;
    std::fill_n(rest.begin() + position, passes_through ? 2 : 1, Stmt());
    const tile::Effects elsewhere = tile::effects_of(ir::seq(rest));
    const Span span = stmts_[position].span();
    const StagedStore store(copy, *plan, launch_, span);
    if (elsewhere.touches(between) || elsewhere.touches(copy.destination.buffer) || !store.is_possible()) return;

    const ir::Buffer staging = store.make_slots(unshared_bytes(ir::seq(rest)), context_.target);
    allocations_.emplace_back(ir::Allocate{staging}, span);
    layouts_[copy.source.buffer] = {copy.source.buffer, {}, plan->layout(2)};
    rest[position] = store.lower(staging);
    rest.push_back(store.finish(staging));
    stmts_ = std::move(rest);
  }

  /// Wider elements fill whole memory sectors straight from the registers.
  bool is_bulk_store(const tile::Copy& copy) const {
    const ir::Type from = copy.source.buffer->type;
    const ir::Type to = copy.destination.buffer->type;
    return to.is_narrow_float() && to.bits == 16 && (from == to || from == ir::kFloat32) &&
           has_tensor_map(copy.destination, analyzer_) &&
           std::ranges::all_of(copy.destination.starts, [&](const Expr& at) { return analyzer_.bounds(at).low >= 0; });
  }

  const ir::Launch& launch_;
  const Context& context_;
  std::vector<Stmt> stmts_;
  std::vector<Stmt> allocations_;
  tile::Analyzer analyzer_;
  passes::Layouts layouts_;
  std::vector<std::pair<std::vector<int64_t>, GemmPlan>> plans_;  ///< With the shape, for each warpgroup gemm.
};

}  // namespace

ir::Launch stage_stores(ir::Launch launch, const Context& context) {
  if (has_warpgroups(context.target) && context.knobs.tma != 0) launch.body = Stager(launch, context).run();
  return launch;
}

}  // namespace tw::cuda
