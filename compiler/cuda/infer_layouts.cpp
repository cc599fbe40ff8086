#include <algorithm>
#include <utility>

#include <numeric>
#include "compiler/cuda/coalesced_layout.h"
#include "compiler/cuda/passes.h"
#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/layouts.h"
#include "compiler/tile/analyzer.h"
#include "compiler/tile/effects.h"
#include "compiler/tile/elementwise.h"

namespace tw::cuda {
namespace {

using ir::Stmt;
using tile::FragmentLayout;

/// An access to a fragment in a Parallel loop.
struct Use {
  ir::Access access;
  bool stores;
  /// If the loop's variables, one for each long axis, run over just the whole fragment: the loop's axis for each axis.
  std::optional<std::vector<int>> loop_axes;
  /// Whether, besides, each iteration has an element of its own.
  bool one_to_one;

  /// The layout in which the threads of a loop with that layout hold just what this use needs, if there is one.
  std::optional<FragmentLayout> fitting(const FragmentLayout& loop) const {
    return loop_axes && (one_to_one || !stores) ? std::optional(loop.project(*loop_axes)) : std::nullopt;
  }
};

struct Loop {
  tile::Parallel parallel;
  std::vector<Use> uses;
};

Use use_in(const tile::Parallel& loop, const ir::Access& access, bool stores) {
  const std::vector<int64_t> shape = static_shape(access.buffer);
  std::vector<int> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const size_t found = std::ranges::find(loop.vars, access.indices[axis]) - loop.vars.begin();
    const bool runs_along = found < loop.vars.size() && loop.extents[found] == shape[axis] &&
                            std::ranges::count(axes, static_cast<int>(found)) == 0;
    if (!runs_along && shape[axis] > 1) return {access, stores, std::nullopt, false};
    axes.push_back(runs_along ? static_cast<int>(found) : -1);
  }
  return {access, stores, axes, ir::product(shape) == ir::product(loop.extents)};
}

/// If the loop runs once over a fragment as if that were reshaped to more axes: what each of its variables is of them.
std::optional<std::vector<FragmentLayout::Part>> parts_of(const tile::Parallel& loop, const ir::Access& access,
                                                          const ir::Analyzer& analyzer) {
  if (ir::product(loop.extents) != element_count(access.buffer)) return std::nullopt;
  std::vector<FragmentLayout::Part> parts(loop.vars.size(), {FragmentLayout::kReplicated, 1, 1});
  for (size_t axis = 0; axis < access.indices.size(); ++axis) {
    ir::Linear sum = analyzer.linear(access.indices[axis]);
    std::ranges::sort(sum.terms, {}, &ir::Linear::Term::scale);
    int64_t covered = 1;
    for (const auto& [atom, scale] : sum.terms) {
      const size_t var = std::ranges::find(loop.vars, atom) - loop.vars.begin();
      if (var == loop.vars.size() || scale != covered || parts[var].extent > 1) return std::nullopt;
      parts[var] = {static_cast<int>(axis), scale, loop.extents[var]};
      covered *= loop.extents[var];
    }
    if (sum.offset != 0 || !is_int(access.buffer->shape[axis], covered)) return std::nullopt;
  }
  return parts;
}

/// Iteration t on thread t. A loop that is longer than the block wraps around.
FragmentLayout bound_layout(const std::vector<int64_t>& extents, int64_t threads) {
  FragmentLayout layout{static_cast<int>(extents.size())};
  for (int axis = layout.rank - 1; axis >= 0; --axis) {
    const int64_t count = std::min(extents[axis], threads);
    layout.repeat_in_threads(axis, count);
    layout.repeat_in_registers(axis, ir::ceil_div(extents[axis], count));
    threads /= count;
  }
  return layout;
}

/// If the access is to an array of which each iteration has its own: the layout that keeps it in the iteration's
/// thread.
std::optional<FragmentLayout> private_array_layout(const tile::Parallel& loop, const ir::Access& access) {
  const std::vector<int64_t> shape = static_shape(access.buffer);
  if (shape.size() <= loop.vars.size()) return std::nullopt;
  for (size_t axis = 0; axis < loop.vars.size(); ++axis) {
    if (shape[axis] != loop.extents[axis] || (shape[axis] > 1 && access.indices[axis] != loop.vars[axis]))
      return std::nullopt;
  }
  FragmentLayout layout = loop.layout.value();
  const int first = std::exchange(layout.rank, static_cast<int>(shape.size()));
  for (int axis = layout.rank - 1; axis >= first; --axis) layout.repeat_in_registers(axis, shape[axis]);
  return layout;
}

class Inference {
 public:
  explicit Inference(const ir::Launch& launch)
      : launch_(launch), analyzer_(launch), layouts_(passes::layouts_in(launch.body)) {
    analyzer_.enter_all(launch.body);
    for_each_stmt(launch.body, [&](const Stmt& stmt) {
      if (const auto* reduce = stmt.as<tile::Reduce>()) reductions_.push_back(*reduce);
      const auto* parallel = stmt.as<tile::Parallel>();
      if (parallel == nullptr) return;
      Loop& loop = loops_.emplace_back(Loop{*parallel});
      for_each_access(parallel->body, [&](const ir::Access& access, bool stores) {
        if (access.buffer->scope == ir::Scope::Fragment) loop.uses.push_back(use_in(*parallel, access, stores));
      });
    });
  }

  Stmt run() {
    for (Loop& loop : loops_) {
      if (loop.parallel.is_bound) bind(loop);
    }
    while (follow_a_reduction() || follow_a_fragment() || choose_freely()) {
    }
    for_each_stmt(launch_.body, [&](const Stmt& stmt) {
      const auto* allocate = stmt.as<ir::Allocate>();
      if (allocate == nullptr || allocate->buffer->scope != ir::Scope::Fragment) return;
      offer(allocate->buffer, coalesced_layout(static_shape(allocate->buffer), launch_.threads, 1));
    });
    auto loop = loops_.begin();
    Stmt body = rewrite_stmts(launch_.body, [&](const Stmt& stmt) {
      return stmt.as<tile::Parallel>() ? resolve(*loop++, stmt.span()) : stmt;
    });
    allocations_.push_back(std::move(body));
    return passes::with_layouts(ir::seq(allocations_), layouts_);
  }

 private:
  const FragmentLayout& layout_of(const ir::Buffer& fragment) const { return layouts_.at(fragment).fragment.value(); }

  void offer(const ir::Buffer& fragment, const FragmentLayout& layout) {
    if (std::ranges::count(reductions_, fragment, &tile::Reduce::destination) > 0) return;
    layouts_.try_emplace(fragment, tile::SetLayout{fragment, {}, layout});
  }

  /// A reduction's totals follow its source, and nothing else.
  bool follow_a_reduction() {
    for (const tile::Reduce& reduce : reductions_) {
      if (!layouts_.contains(reduce.source) || layouts_.contains(reduce.destination)) continue;
      std::vector<int> axes(reduce.source->shape.size());
      std::iota(axes.begin(), axes.end(), 0);
      axes[reduce.axis] = -1;
      layouts_[reduce.destination] = {reduce.destination, {}, layout_of(reduce.source).project(axes)};
      return true;
    }
    return false;
  }

  void settle(Loop& loop, const FragmentLayout& layout) {
    loop.parallel.layout = layout;
    for (const Use& use : loop.uses) {
      if (const auto fitting = use.fitting(layout)) offer(use.access.buffer, *fitting);
    }
  }

  void bind(Loop& loop) {
    settle(loop, bound_layout(loop.parallel.extents, launch_.threads));
    for (const Use& use : loop.uses) {
      if (const auto layout = private_array_layout(loop.parallel, use.access)) offer(use.access.buffer, *layout);
    }
  }

  /// Lays out one loop like a fragment that it runs over. Stores come first among the uses, and so are preferred.
  bool follow_a_fragment() {
    for (Loop& loop : loops_) {
      if (loop.parallel.layout) continue;
      for (const Use& use : loop.uses) {
        if (!layouts_.contains(use.access.buffer)) continue;
        if (!use.one_to_one) {
          const auto parts = parts_of(loop.parallel, use.access, analyzer_);
          const auto layout = parts ? layout_of(use.access.buffer).split(*parts) : std::nullopt;
          if (!layout) continue;
          settle(loop, *layout);
          return true;
        }
        std::vector<int> fragment_axes(loop.parallel.vars.size(), -1);
        for (size_t axis = 0; axis < use.loop_axes->size(); ++axis) {
          if ((*use.loop_axes)[axis] >= 0) fragment_axes[(*use.loop_axes)[axis]] = static_cast<int>(axis);
        }
        settle(loop, layout_of(use.access.buffer).project(fragment_axes));
        return true;
      }
    }
    return false;
  }

  /// Lays out the loop that has most to gain from coalescing: the largest, and of those one that touches a tensor.
  bool choose_freely() {
    const auto gain = [](const Loop& loop) {
      if (loop.parallel.layout) return std::pair<int64_t, bool>(0, false);
      const auto buffers = tile::effects_of(loop.parallel.body).touched();
      return std::pair(ir::product(loop.parallel.extents),
                       std::ranges::count(buffers, ir::Scope::Global, &ir::BufferNode::scope) > 0);
    };
    const auto best = std::ranges::max_element(loops_, {}, gain);
    const int64_t most = best == loops_.end() ? 0 : gain(*best).first;
    for (const tile::Reduce& reduce : reductions_) {
      if (layouts_.contains(reduce.source) || element_count(reduce.source) <= most) continue;
      offer(reduce.source, coalesced_layout(static_shape(reduce.source), launch_.threads, 1));
      return true;
    }
    if (most == 0) return false;
    settle(*best, coalesced_layout(best->parallel, launch_.threads, analyzer_));
    return true;
  }

  /// Whether each thread that runs an iteration holds the element, in a register that is known while compiling, and a
  /// store reaches all the element's replicas.
  bool stays_in_thread(const tile::Parallel& loop, const Use& use) {
    const FragmentLayout& layout = loop.layout.value();
    const FragmentLayout& held = layout_of(use.access.buffer);
    if (use.fitting(layout) == held) return true;
    // Like a local buffer, a thread's own array takes any index.
    if (loop.is_bound && private_array_layout(loop, use.access) == held) return true;
    const auto parts = parts_of(loop, use.access, analyzer_);
    const bool is_reshaped = parts && held.split(*parts) == layout;
    if (use.stores && held.is_replicated() && !is_reshaped) return false;

    const Span& span = launch_.thread_var->span;
    const ir::Expr thread = ir::variable("thread", ir::kInt32, span);
    analyzer_.bind(thread, layout.thread_count());
    std::vector<ir::Expr> digits;
    for (const FragmentLayout::Digit& digit : layout.registers) {
      analyzer_.bind(digits.emplace_back(ir::variable("digit", ir::kInt32, span)), digit.extent);
    }
    const std::vector<ir::Expr> iteration = layout.element(thread, digits);
    ir::Substitution values;
    for (size_t axis = 0; axis < iteration.size(); ++axis) values[loop.vars[axis].get()] = iteration[axis];
    std::vector<ir::Expr> indices = use.access.indices;
    for (ir::Expr& index : indices) index = substitute(index, values);
    const ir::Expr number = analyzer_.simplify(held.register_of(indices));
    return (is_reshaped || analyzer_.proves(held.holds(thread, indices))) && !uses(number, thread) &&
           !reads_memory(number) && !uses_variable_of(number, loop.body);
  }

  /// The fragments that the loop cannot use in place.
  std::vector<ir::Buffer> conflicts(const Loop& loop) {
    std::vector<ir::Buffer> found;
    for (const Use& use : loop.uses) {
      const bool is_new = std::ranges::count(found, use.access.buffer) == 0;
      if (is_new && !stays_in_thread(loop.parallel, use)) found.push_back(use.access.buffer);
    }
    return found;
  }

  Stmt resolve(Loop& loop, const Span& span) {
    const tile::Effects effects = tile::effects_of(loop.parallel.body);
    std::vector<ir::Buffer> converted = conflicts(loop);
    // One replica would read what another has written.
    const bool updates_memory = std::ranges::any_of(effects.written, [&](const ir::Buffer& buffer) {
      return (is_in_memory(buffer) || std::ranges::count(converted, buffer) > 0) && effects.reads(buffer);
    });
    if (updates_memory && loop.parallel.layout->is_replicated()) {
      loop.parallel.layout = coalesced_layout(loop.parallel, launch_.threads, analyzer_);
      converted = conflicts(loop);
    }

    std::vector<Stmt> before;
    std::vector<Stmt> after;
    for (const ir::Buffer& fragment : converted) {
      const ir::Buffer& shared = shared_twin(fragment, span);
      before.push_back(transfer(fragment, shared, fragment, span));
      if (effects.writes(fragment)) after.push_back(transfer(shared, fragment, fragment, span));
      loop.parallel.body = replace_buffers(loop.parallel.body, {{fragment, shared}});
    }
    return ir::seq({ir::seq(before), {loop.parallel, span}, ir::seq(after)});
  }

  const ir::Buffer& shared_twin(const ir::Buffer& fragment, const Span& span) {
    ir::Buffer& twin = twins_[fragment];
    if (!twin) {
      twin = ir::make_buffer(fragment->name + "_exchange", fragment->type, static_shape(fragment), ir::Scope::Shared,
                             span);
      allocations_.emplace_back(ir::Allocate{twin}, span);
    }
    return twin;
  }

  /// Copies between a fragment and its twin, in the fragment's own layout.
  Stmt transfer(const ir::Buffer& from, const ir::Buffer& to, const ir::Buffer& fragment, const Span& span) const {
    const tile::Region region = tile::whole(to, span);
    tile::Parallel loop = *tile::copy_loop({tile::whole(from, span), region}, span).as<tile::Parallel>();
    std::vector<int> axes = long_axes(region);
    axes.resize(loop.vars.size(), -1);
    loop.layout = layout_of(fragment).project(axes);
    return {std::move(loop), span};
  }

  const ir::Launch& launch_;
  tile::Analyzer analyzer_;
  passes::Layouts layouts_;
  std::vector<Loop> loops_;  ///< In program order.
  std::vector<tile::Reduce> reductions_;
  std::unordered_map<ir::Buffer, ir::Buffer> twins_;
  std::vector<Stmt> allocations_;
};

}  // namespace

ir::Launch infer_layouts(ir::Launch launch, const Context& /*context*/) {
  launch.body = Inference(launch).run();
  return launch;
}

}  // namespace tw::cuda
