#include <algorithm>
#include <utility>

#include "compiler/cpu/passes.h"
#include "compiler/cpu/prefetch.h"
#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/layouts.h"
#include "compiler/tile/schedule.h"

namespace tw::cpu {
namespace {

using tile::TensorIntrin;

/// One cache line of float32. It keeps rows whose length is a power of two out of each other's cache sets.
constexpr int64_t kPadding = 16;

/// `b` as panels of `width` columns, each stored row after row, so that a micro-kernel reads it straight through.
tile::MemoryLayout panel_layout(const ir::Buffer& buffer, bool transposed, int64_t width) {
  const std::vector<int64_t> shape = static_shape(buffer);
  const size_t rank = shape.size();
  const size_t column = rank - (transposed ? 2 : 1);
  const size_t row = rank - (transposed ? 1 : 2);
  tile::MemoryLayout layout{tile::axis_variables(buffer), ir::index_constant(0, buffer->span), 1};
  const auto append = [&](const ir::Expr& index, int64_t extent) {
    layout.offset = layout.offset * extent + index;
    layout.size *= extent;
  };
  for (size_t axis = 0; axis + 2 < rank; ++axis) append(layout.axes[axis], shape[axis]);
  append(layout.axes[column] / width, ir::ceil_div(shape[column], width));
  append(layout.axes[row] * width + layout.axes[column] % width, shape[row] * width + kPadding);
  return layout;
}

class Tensorizer : public ir::Mutator {
 public:
  explicit Tensorizer(const Context& context) : context_(context) {}
  ir::Expr mutate(const ir::Expr& expr) override { return expr; }

  ir::Stmt mutate(const ir::Stmt& stmt) override {
    std::vector<ir::Stmt> result;
    std::vector<ir::Stmt> prefetches;
    for (const ir::Stmt& part : statements_of(stmt)) {
      if (part.as<tile::Prefetch>()) {
        prefetches.push_back(part);
      } else if (const auto* gemm = part.as<tile::Gemm>()) {
        result.push_back(lower(*gemm, std::exchange(prefetches, {}), part.span()));
      } else {
        result.push_back(part.mutate_parts(*this));
      }
    }
    if (!prefetches.empty()) result.push_back(shares(prefetches, ir::index_constant(0, stmt.span()), 1));
    return ir::seq(result);
  }

  passes::Layouts layouts;

 private:
  static ir::Stmt shares(const std::vector<ir::Stmt>& prefetches, const ir::Expr& step, int64_t steps) {
    std::vector<ir::Stmt> stmts = prefetches;
    for (ir::Stmt& stmt : stmts) stmt = prefetch_share(*stmt.as<tile::Prefetch>(), step, steps, stmt.span());
    return ir::seq(stmts);
  }

  ir::Stmt lower(const tile::Gemm& gemm, const std::vector<ir::Stmt>& prefetches, const Span& span) {
    const tile::Block block = gemm_block(gemm, span);
    candidates_.clear();
    if (!context_.plain) candidates_ = context_.intrinsics.find(block, context_.target);
    const tile::Schedule schedule(block, span);

    const auto [packing, is_new] = panel_widths_.try_emplace(gemm.b.buffer, 0);
    if (is_new) {
      const TensorIntrin* best = choose(schedule, 0);
      packing->second = best ? best->extent(1) : gemm.n();
      layouts[gemm.b.buffer] = {gemm.b.buffer, panel_layout(gemm.b.buffer, gemm.transpose_b, packing->second)};
    }
    for (const ir::Buffer& buffer : {gemm.a.buffer, gemm.c.buffer}) {
      layouts.try_emplace(buffer, tile::SetLayout{buffer, tile::row_major_layout(buffer, kPadding)});
    }
    return cover(schedule, packing->second, prefetches);
  }

  /// The fastest micro-kernel that fits what is left, and stays within the panels of `b` if they have a width yet.
  const TensorIntrin* choose(const tile::Schedule& schedule, int64_t panel) const {
    const std::vector<ir::Expr> loops = schedule.loops();
    const int64_t columns = schedule.extent(loops[1]);
    const auto fitting = std::ranges::find_if(candidates_, [&](const TensorIntrin* candidate) {
      const int64_t depth = candidate->extent(2);
      return candidate->extent(0) <= schedule.extent(loops[0]) && candidate->extent(1) <= columns &&
             (depth == TensorIntrin::kAnyExtent || schedule.extent(loops[2]) % depth == 0) &&
             (columns <= panel || panel % candidate->extent(1) == 0);
    });
    return fitting == candidates_.end() ? nullptr : *fitting;
  }

  /// Tiles as much as it can with the best micro-kernel, and the strips below and beside that with smaller ones.
  ir::Stmt cover(tile::Schedule schedule, int64_t panel, const std::vector<ir::Stmt>& prefetches = {}) const {
    const std::vector<ir::Expr> loops = schedule.loops();
    const int64_t rows = schedule.extent(loops[0]);
    const int64_t columns = schedule.extent(loops[1]);
    if (rows == 0 || columns == 0) return {};
    const TensorIntrin* kernel = choose(schedule, panel);
    if (kernel == nullptr) return plain_loops(std::move(schedule));

    const tile::Schedule beside = schedule.cut(loops[1], columns - columns % kernel->extent(1));
    const tile::Schedule below = schedule.cut(loops[0], rows - rows % kernel->extent(0));
    const auto i = schedule.split(loops[0], kernel->extent(0));
    const auto j = schedule.split(loops[1], kernel->extent(1));
    const bool any_depth = kernel->extent(2) == TensorIntrin::kAnyExtent;
    const auto k = schedule.split(loops[2], any_depth ? schedule.extent(loops[2]) : kernel->extent(2));
    // A few rows of `a` stay in the first-level cache while all of `b` streams past them from the second.
    schedule.reorder({i.outer, j.outer, k.outer, i.inner, j.inner, k.inner});
    schedule.tensorize(*kernel);

    const ir::Expr step = (i.outer * schedule.extent(j.outer) + j.outer) * schedule.extent(k.outer) + k.outer;
    const int64_t steps = schedule.extent(i.outer) * schedule.extent(j.outer) * schedule.extent(k.outer);
    return ir::seq({schedule.finish(shares(prefetches, step, steps)), cover(below, panel), cover(beside, panel)});
  }

  ir::Stmt plain_loops(tile::Schedule schedule) const {
    const std::vector<ir::Expr> loops = schedule.loops();
    const int64_t columns = schedule.extent(loops[1]);
    const int lanes = lanes_of(context_.target);
    schedule.reorder({loops[0], loops[2], loops[1]});
    const tile::Schedule beside = schedule.cut(loops[1], columns - columns % lanes);
    schedule.set_mode(schedule.split(loops[1], lanes).inner, ir::LoopMode::Vectorized);
    return ir::seq({schedule.finish(), beside.finish()});
  }

  const Context& context_;
  std::vector<const TensorIntrin*> candidates_;
  std::unordered_map<ir::Buffer, int64_t> panel_widths_;
};

}  // namespace

ir::Launch tensorize_gemms(ir::Launch launch, const Context& context) {
  Tensorizer tensorizer(context);
  const ir::Stmt body = tensorizer.mutate(launch.body);
  launch.body = passes::with_layouts(body, tensorizer.layouts);
  return launch;
}

}  // namespace tw::cpu
