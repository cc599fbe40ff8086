#include "compiler/cpu/cover.h"

#include <algorithm>

#include "compiler/cpu/passes.h"
#include "compiler/cpu/prefetch.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/passes.h"
#include "compiler/tile/schedule.h"

namespace tw::cpu {
namespace {

using tile::TensorIntrin;

bool is_amx(const TensorIntrin* kernel) {
  const MicroKernel* built_in = kernel != nullptr ? micro_kernel_of(*kernel) : nullptr;
  return built_in != nullptr && built_in->is_amx;
}

ir::Stmt plain_loops(tile::Schedule schedule, int lanes) {
  const std::vector<ir::Expr> loops = schedule.loops();
  const int64_t columns = schedule.extent(loops[1]);
  schedule.reorder({loops[0], loops[2], loops[1]});
  const tile::Schedule beside = schedule.cut(loops[1], columns - columns % lanes);
  schedule.set_mode(schedule.split(loops[1], lanes).inner, ir::LoopMode::Vectorized);
  return ir::seq({schedule.finish(), beside.finish()});
}

/// The prefetch of `rows` rows of a tensor's box, from `first` on.
tile::Prefetch strip_of(const Source& source, const ir::Expr& first, int64_t rows, int64_t depth, int64_t all_rows) {
  tile::Region region{source.tensor, source.element(first, ir::index_constant(0, first->span)),
                      std::vector<int64_t>(source.starts.size(), 1)};
  region.extents[source.axes[0]] = rows;
  region.extents[source.axes[1]] = depth;
  return {less(first, all_rows), region};
}

ir::Stmt patch_code(const MicroKernel& kernel, const std::vector<ir::Buffer>& buffers, const Patch& patch,
                    const Cover::Operands& operands, int unroll, int prefetch, const Span& span) {
  MicroKernel::Call call{operands.clamps_rows ? operands.rows - patch.top : ir::Expr(), operands.depth, unroll,
                         prefetch};
  if (operands.summation) {
    call.is_first = operands.summation->is_first;
    call.is_last = operands.summation->is_last;
    call.complete = ir::make_buffer("complete", buffers[2]->type, {patch.rows, patch.columns}, ir::Scope::Shared, span);
  }
  if (operands.offsets) {
    call.offsets = [&](const ir::Expr& column, int lanes) {
      return load(operands.offsets, {patch.left + column}, span, lanes);
    };
  }
  if (operands.narrow_b) {
    call.b = [&](const ir::Expr& depth, const ir::Expr& column, int lanes) {
      return operands.narrow_b->widened(depth, patch.left + column, lanes);
    };
  }
  if (operands.after_step) call.after_step = [&](const ir::Expr& depth) { return operands.after_step(patch, depth); };
  ir::Stmt body = kernel.code(buffers, call, span);
  if (operands.reads_tensors) body = {ir::Marked{std::string(passes::kInBoundsMark), body}, span};
  if (operands.summation) {
    body = ir::seq({{ir::Allocate{call.complete}, span}, body, operands.summation->finish(patch, call.complete, span)});
  }
  if (operands.columns) body = guarded(less(patch.left, operands.columns), body);
  return operands.rows ? guarded(less(patch.top, operands.rows), body) : body;
}

}  // namespace

/// A rectangle of the block.
struct Cover::Part {
  tile::Schedule schedule;
  ir::Expr top;
  ir::Expr left;
  bool is_main = false;

  int64_t extent(size_t axis) const { return schedule.extent(schedule.loops()[axis]); }
};

Cover::Cover(tile::Block block, const Context& context, Span span)
    : block_(std::move(block)), context_(context), span_(std::move(span)) {
  if (!context.plain) candidates_ = context.intrinsics.find(block_, context.target);
  std::erase_if(candidates_, [&](const TensorIntrin* kernel) {
    const MicroKernel* built_in = micro_kernel_of(*kernel);
    const int64_t multiple = built_in != nullptr ? built_in->multiple() : std::max<int64_t>(kernel->extent(2), 1);
    return block_.axes[2].extent % multiple != 0 || (is_amx(kernel) && context.knobs.dot < 2);
  });
}

bool Cover::is_built_in() const {
  return !candidates_.empty() && std::ranges::all_of(candidates_, [](const TensorIntrin* kernel) {
    return micro_kernel_of(*kernel) != nullptr;
  });
}

bool Cover::is_wholly_built_in() const {
  return is_built_in() && std::ranges::any_of(candidates_, [&](const TensorIntrin* kernel) {
           return kernel->extent(0) == 1 && block_.axes[1].extent % kernel->extent(1) == 0;
         });
}

bool Cover::fits(const TensorIntrin& kernel, int64_t rows, int64_t columns, int64_t panel) const {
  return kernel.extent(0) <= rows && kernel.extent(1) <= columns && (columns <= panel || panel % kernel.extent(1) == 0);
}

const TensorIntrin* Cover::fastest(int64_t rows, int64_t columns, int64_t panel) const {
  const auto found = std::ranges::find_if(
      candidates_, [&](const TensorIntrin* kernel) { return fits(*kernel, rows, columns, panel); });
  return found == candidates_.end() ? nullptr : *found;
}

/// For one step of the depth, with the fastest kernels for the strips that this one leaves.
double Cover::cycles(const TensorIntrin* kernel, int64_t rows, int64_t columns, int64_t panel) const {
  if (kernel == nullptr || rows == 0 || columns == 0) return static_cast<double>(rows * columns);
  const int64_t below = rows % kernel->extent(0);
  const int64_t beside = columns % kernel->extent(1);
  const auto strip = [&](int64_t height, int64_t width) {
    return height * width == 0 ? 0 : cycles(fastest(height, width, panel), height, width, panel);
  };
  return static_cast<double>((rows - below) * (columns - beside)) / kernel->speed + strip(below, columns - beside) +
         strip(rows, beside);
}

/// Of the shapes that the knobs allow, the one that ends soonest. Each strip is one more kernel to compile, so it must
/// earn its place.
const TensorIntrin* Cover::first(int64_t rows, int64_t columns, int64_t panel) const {
  constexpr double kCostOfBelow = 0.004;
  constexpr double kCostOfBeside = 0.02;
  const passes::Knobs& knobs = context_.knobs;
  const TensorIntrin* best = fastest(rows, columns, panel);
  if (best == nullptr || micro_kernel_of(*best) == nullptr) return best;
  std::pair least(3, 0.0);
  for (const TensorIntrin* kernel : candidates_) {
    const MicroKernel* shape = micro_kernel_of(*kernel);
    if (shape == nullptr || !fits(*kernel, rows, columns, panel)) continue;
    const double strips =
        (rows % kernel->extent(0) != 0 ? kCostOfBelow : 0) + (columns % kernel->extent(1) != 0 ? kCostOfBeside : 0);
    const std::pair cost(int{knobs.micro_rows != 0 && knobs.micro_rows != shape->rows} +
                             int{knobs.micro_vectors != 0 && knobs.micro_vectors != shape->vectors},
                         cycles(kernel, rows, columns, panel != 0 ? panel : kernel->extent(1)) * (1 + strips));
    if (cost >= least) continue;
    least = cost;
    best = kernel;
  }
  return best;
}

std::pair<int64_t, int64_t> Cover::likeliest_shape(int64_t left) const {
  const std::pair all(block_.axes[0].extent, block_.axes[1].extent - left);
  const TensorIntrin* kernel = first(all.first, all.second, 0);
  return kernel != nullptr ? std::pair(kernel->extent(0), kernel->extent(1)) : all;
}

ir::Stmt Cover::code(const tile::Block& block, const Operands& operands) const {
  const ir::Expr zero = ir::index_constant(0, span_);
  return code(block, operands, {zero, zero, block.axes[0].extent, block.axes[1].extent});
}

ir::Stmt Cover::code(const tile::Block& block, const Operands& operands, const Patch& patch) const {
  tile::Schedule schedule(block, span_);
  const std::vector<ir::Expr> loops = schedule.loops();
  schedule.narrow(loops[0], patch.top, patch.rows);
  schedule.narrow(loops[1], patch.left, patch.columns);
  ir::Stmt body = code({std::move(schedule), patch.top, patch.left, true},
                       first(patch.rows, patch.columns, operands.panel), operands);
  const auto* amx = fastest(patch.rows, patch.columns, operands.panel);
  if (!is_amx(amx)) return body;
  return ir::seq({ir::call_statement("tw_amx_begin", {}, span_), body, ir::call_statement("tw_amx_end", {}, span_)});
}

/// Tiles as much as it can with that micro-kernel, and the strips below and beside that with smaller ones.
ir::Stmt Cover::code(Part part, const TensorIntrin* kernel, const Operands& operands) const {
  tile::Schedule& schedule = part.schedule;
  const std::vector<ir::Expr> loops = schedule.loops();
  const int64_t rows = part.extent(0);
  const int64_t columns = part.extent(1);
  const int64_t depth = part.extent(2);
  if (rows == 0 || columns == 0) return {};
  if (kernel == nullptr) return plain_loops(std::move(schedule), lanes_of(context_.target));

  const int64_t covered_rows = rows - rows % kernel->extent(0);
  const int64_t covered_columns = columns - columns % kernel->extent(1);
  const Part beside{schedule.cut(loops[1], covered_columns), part.top, part.left + covered_columns};
  const Part below{schedule.cut(loops[0], covered_rows), part.top + covered_rows, part.left};
  const auto i = schedule.split(loops[0], kernel->extent(0));
  const auto j = schedule.split(loops[1], kernel->extent(1));
  const auto k = schedule.split(loops[2], kernel->extent(2) == TensorIntrin::kAnyExtent ? depth : kernel->extent(2));
  // A few rows of `a` stay in the first-level cache while all of `b` streams past them from the second.
  schedule.reorder({i.outer, j.outer, k.outer, i.inner, j.inner, k.inner});

  const Patch patch{i.outer * kernel->extent(0) + part.top, j.outer * kernel->extent(1) + part.left, kernel->extent(0),
                    kernel->extent(1)};
  TensorIntrin trimmed = *kernel;
  if (const MicroKernel* built_in = micro_kernel_of(*kernel)) {
    // A strip that does little of the work would take as long to compile as the rest, were it unrolled.
    const bool matters =
        8 * covered_rows >= block_.axes[0].extent &&
        (part.is_main || 8 * covered_rows * covered_columns >= block_.axes[0].extent * block_.axes[1].extent);
    trimmed.implement = [&, built_in, matters](const std::vector<ir::Buffer>& buffers, const Span& span) {
      return patch_code(*built_in, buffers, patch, operands, matters ? context_.knobs.micro_unroll : 1,
                        context_.knobs.prefetch, span);
    };
  }
  schedule.tensorize(trimmed);

  const int64_t strip_steps = schedule.extent(j.outer) * schedule.extent(k.outer);
  const ir::Expr strip_step = j.outer * schedule.extent(k.outer) + k.outer;
  std::vector<ir::Stmt> shares;
  if (part.is_main) {
    shares.push_back(prefetch_shares(operands.prefetches, i.outer * strip_steps + strip_step,
                                     schedule.extent(i.outer) * strip_steps));
    if (operands.prefetched) {
      const tile::Prefetch next =
          strip_of(*operands.prefetched, patch.top + kernel->extent(0), kernel->extent(0), depth, rows);
      shares.push_back(prefetch_shares({{next, span_}}, strip_step, strip_steps));
    }
  }
  const auto strip = [&](const Part& rest) {
    return code(rest, fastest(rest.extent(0), rest.extent(1), operands.panel), operands);
  };
  return ir::seq({schedule.finish(ir::seq(shares)), strip(below), strip(beside)});
}

}  // namespace tw::cpu
