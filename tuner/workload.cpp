#include "tuner/workload.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <unordered_map>
#include <utility>

#include "compiler/compile/compile.h"
#include "compiler/ir/calls.h"
#include "compiler/ir/inliner.h"
#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/pipeline_schedule.h"
#include "compiler/tile/effects.h"

namespace tw::tuner {
namespace {

/// What an integer is when every loop and the grid stand at their start, their middle and their end.
using Samples = std::array<int64_t, 3>;

/// Follows the integers that steer loops.
class Integers {
 public:
  void bind_counter(const ir::Expr& var, const Samples& extents) {
    Samples& values = known_[var.get()];
    for (size_t n = 0; n < values.size(); ++n)
      values[n] = std::max<int64_t>(extents[n] - 1, 0) * static_cast<int64_t>(n) / 2;
  }

  void bind(const void* holder, const ir::Expr& value) {
    if (value->type.is_integer()) known_[holder] = of(value);
    if (is_guessed(value)) guessed_.insert(holder);
  }

  bool is_guessed(const ir::Expr& expr) const {
    return contains(expr, [&](const ir::Expr& part) {
      const bool is_load = part->op == ir::Op::Load;
      return is_load ? part->buffer->scope != ir::Scope::Local || guessed_.contains(part->buffer.get())
                     : guessed_.contains(part.get());
    });
  }

  Samples of(const ir::Expr& expr) const {
    if (const auto constant = as_int(expr)) return {*constant, *constant, *constant};
    Samples values{};
    for (size_t n = 0; n < values.size(); ++n) {
      values[n] = as_int(rewrite_exprs(expr, [&](const ir::Expr& part) { return leaf(part, n); })).value_or(1);
    }
    return values;
  }

 private:
  /// A tensor's integers are taken to ascend in such steps, which suits both lengths and offsets.
  static constexpr int64_t kGuessedLength = 2048;

  ir::Expr leaf(const ir::Expr& part, size_t sample) const {
    const bool is_load = part->op == ir::Op::Load;
    if ((!is_load && part->op != ir::Op::Var) || !part->type.is_integer()) return part;
    const auto known = known_.find(is_load ? static_cast<const void*>(part->buffer.get()) : part.get());
    int64_t value = known == known_.end() ? 0 : known->second[sample];
    if (is_load && part->buffer->scope == ir::Scope::Global && !part->args.empty()) {
      value = kGuessedLength * (std::clamp<int64_t>(as_int(part->args.back()).value_or(0), 0, 1 << 16) + 1);
    }
    return ir::int_constant(wrap_to(part->type, value), part->type, part->span);
  }

  std::unordered_map<const void*, Samples> known_;  ///< By variable or buffer.
  std::set<const void*> guessed_;
};

struct Mentions final : ir::Visitor {
  explicit Mentions(const ir::Stmt& stmt) { visit(stmt); }
  void visit_buffer(const ir::Buffer& buffer) override { ++count[buffer]; }

  std::unordered_map<ir::Buffer, int> count;
};

class Surveyor final : public ir::Visitor {
 public:
  explicit Surveyor(const ir::Launch& launch) : launch_(launch), mentions_(launch.body) {}

  LaunchWorkload run() && {
    add(Measure::Threads, {}, launch_.threads);
    add(Measure::Panel, {}, launch_.raster.panel);
    for (size_t axis = 0; axis < launch_.grid.size(); ++axis) {
      const Samples extents = integers_.of(launch_.grid[axis]);
      add(Measure::GridExtent, {}, extents[0]);
      enter_counter(launch_.block_vars[axis], extents);
    }
    visit(launch_.body);
    return std::move(result_);
  }

  void visit(const ir::Expr& expr) override {
    if (expr && (expr->op == ir::Op::Load || expr->op == ir::Op::Address)) {
      access(expr->buffer, expr->args, 1, expr->span);
    }
    result_.has_atomics = result_.has_atomics || (expr && is_atomic(expr));
    if (expr && expr->type.is_float() &&
        (expr->op == ir::Op::Call || (expr->op >= ir::Op::Neg && expr->op <= ir::Op::Max))) {
      result_.arithmetic += runs_;
    }
    Visitor::visit(expr);
  }

  void visit(const ir::Stmt& stmt) override {
    if (!stmt) return;
    const double outer_runs = runs_;
    const int outer_depth = depth_;
    const Span& span = stmt.span();
    result_.is_guessed = result_.is_guessed || stmt.as<ir::While>();
    if (const auto* let = stmt.as<ir::Let>()) integers_.bind(let->var.get(), let->value);
    if (const auto* allocate = stmt.as<ir::Allocate>()) declare(allocate->buffer);
    if (const auto* store = stmt.as<ir::Store>()) assign(*store, span);
    if (const auto* loop = stmt.as<ir::For>()) {
      enter_loop(loop->var, loop->extent, loop->body, span);
      if (loop->unroll_factor > 0) add(Measure::UnrollFactor, span, loop->unroll_factor);
    }
    if (const auto* loop = stmt.as<tile::Pipelined>()) pipeline(*loop, span);
    if (const auto* loop = stmt.as<tile::Parallel>()) {
      add_tile(loop->extents, span);
      runs_ *= static_cast<double>(ir::product(loop->extents));
    }
    if (const auto* copy = stmt.as<tile::Copy>()) move(*copy, span);
    if (const auto* gemm = stmt.as<tile::Gemm>()) multiply(*gemm, span);
    if (const auto* reduce = stmt.as<tile::Reduce>()) fold(reduce->source, reduce->axis, span);
    if (const auto* scan = stmt.as<tile::Scan>()) fold(scan->buffer, scan->axis, span);
    Visitor::visit(stmt);
    runs_ = outer_runs;
    depth_ = outer_depth;
  }

 private:
  void add(Measure measure, const Span& span, auto value) {
    Site site{measure, span ? span->line : 0, span ? span->column : 0};
    site.nth = taken_[site]++;
    result_.sites[site] = static_cast<double>(value);
  }

  void add_work(Measure measure, const Span& span, int64_t each_run) {
    add(measure, span, runs_ * static_cast<double>(each_run));
  }

  void add_tile(const std::vector<int64_t>& extents, const Span& span) {
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      add(Measure::TileExtent, span, extents[axis]);
      if (extents.size() > 1)
        add(axis + 1 < extents.size() ? Measure::RowCount : Measure::RowLength, span, extents[axis]);
    }
  }

  void declare(const ir::Buffer& buffer) {
    depths_[buffer] = depth_;
    add_tile(static_shape(buffer), buffer->span);
    if (buffer->scope == ir::Scope::Shared) add(Measure::SharedBytes, buffer->span, byte_size(buffer));
    if (buffer->scope == ir::Scope::Fragment) add(Measure::FragmentBytes, buffer->span, byte_size(buffer));
  }

  void access(const ir::Buffer& buffer, const std::vector<ir::Expr>& indices, int64_t elements, const Span& span) {
    if (buffer->scope == ir::Scope::Global) add_work(Measure::TrafficBytes, span, elements * buffer->type.bytes());
    for (size_t axis = 0; axis < indices.size() && axis < buffer->shape.size(); ++axis) {
      const auto counter = counters_.find(indices[axis].get());
      const auto extent = as_int(buffer->shape[axis]);
      if (counter == counters_.end() || extent.value_or(0) == 0) continue;
      // Keyed by the axis, as another config may fold a product into the variable alone on some other axis.
      const Site site{Measure::Reach, span ? span->line : 0, span ? span->column : 0, static_cast<int>(axis)};
      result_.sites[site] = static_cast<double>(counter->second) / static_cast<double>(*extent);
    }
  }

  void assign(const ir::Store& store, const Span& span) {
    access(store.buffer, store.indices, 1, span);
    add_work(Measure::Operations, span, 1);
    // What a loop does to an outer variable depends on how far it gets, so that keeps its first value.
    const auto depth = depths_.find(store.buffer);
    if (depth != depths_.end() && depth->second == depth_) integers_.bind(store.buffer.get(), store.value);
  }

  void enter_counter(const ir::Expr& var, const Samples& extents) {
    integers_.bind_counter(var, extents);
    counters_[var.get()] = std::ranges::max(extents);
  }

  bool carries(const ir::Stmt& body) const {
    const Mentions inside(body);
    return std::ranges::any_of(tile::effects_of(body).written, [&](const ir::Buffer& buffer) {
      return buffer->scope != ir::Scope::Global && inside.count.at(buffer) < mentions_.count.at(buffer);
    });
  }

  void enter_loop(const ir::Expr& var, const ir::Expr& extent, const ir::Stmt& body, const Span& span) {
    result_.is_guessed = result_.is_guessed || integers_.is_guessed(extent);
    Samples trips = integers_.of(extent);
    for (int64_t& count : trips) count = std::max<int64_t>(count, 0);
    enter_counter(var, trips);
    ++depth_;
    add(Measure::Trips, span, std::ranges::max(trips));
    if (carries(body)) add(Measure::CarriedTrips, span, std::ranges::max(trips));
    runs_ *= std::accumulate(trips.begin(), trips.end(), 0.0) / static_cast<double>(trips.size());
  }

  void pipeline(const tile::Pipelined& loop, const Span& span) {
    enter_loop(loop.var, loop.extent, loop.body, span);
    add(Measure::Stages, span, loop.stages);
    const passes::PipelineSchedule schedule = passes::schedule_pipeline(loop, launch_);
    for (const ir::Stmt& producer : schedule.producers) {
      const ir::Buffer slot = passes::tile_of(producer);
      add(Measure::SlotBytes, slot->span, byte_size(slot));
      add(Measure::RingBytes, slot->span, byte_size(slot) * (schedule.stages - 1));
    }
  }

  void move(const tile::Copy& copy, const Span& span) {
    for (const int64_t extent : copy.destination.extents) add(Measure::TileExtent, span, extent);
    for (const tile::Region* region : {&copy.source, &copy.destination}) {
      access(region->buffer, region->starts, ir::product(region->extents), region->span ? region->span : span);
    }
  }

  void multiply(const tile::Gemm& gemm, const Span& span) {
    add(Measure::GemmExtent, span, gemm.m());
    add(Measure::GemmExtent, span, gemm.n());
    add(Measure::GemmDepth, span, gemm.k());
    add(Measure::FoldedExtent, span, gemm.k());
    add(Measure::OperandBytes, span, gemm.a.type().bytes());
    add_work(Measure::Operations, span, 2 * gemm.m() * gemm.n() * gemm.k());
    result_.arithmetic += runs_ * static_cast<double>(2 * gemm.m() * gemm.n() * gemm.k());
  }

  void fold(const ir::Buffer& buffer, int axis, const Span& span) {
    add(Measure::FoldedExtent, span, static_shape(buffer).at(axis));
    add_work(Measure::Operations, span, element_count(buffer));
    result_.arithmetic += runs_ * static_cast<double>(element_count(buffer));
  }

  const ir::Launch& launch_;
  const Mentions mentions_;
  Integers integers_;
  std::unordered_map<const ir::ExprNode*, int64_t> counters_;  ///< The extents of the grid's and the loops' variables.
  std::map<Site, int> taken_;
  double runs_ = 1;  ///< How often a block runs the statement being visited.
  int depth_ = 0;    ///< How many serial loops are around it.
  std::unordered_map<ir::Buffer, int> depths_;
  LaunchWorkload result_;
};

}  // namespace

std::vector<double> LaunchWorkload::all(Measure measure) const {
  std::vector<double> values;
  for (auto at = sites.lower_bound({measure}); at != sites.end() && at->first.measure == measure; ++at) {
    values.push_back(at->second);
  }
  return values;
}

double LaunchWorkload::sum(Measure measure) const {
  const std::vector<double> values = all(measure);
  return std::accumulate(values.begin(), values.end(), 0.0);
}

double LaunchWorkload::most(Measure measure) const {
  const std::vector<double> values = all(measure);
  return values.empty() ? 0 : std::ranges::max(values);
}

double LaunchWorkload::blocks() const {
  const std::vector<double> extents = all(Measure::GridExtent);
  return std::accumulate(extents.begin(), extents.end(), 1.0, std::multiplies());
}

Workload workload_of(const ir::Module& traced, const Target& target) {
  Workload workload;
  for_each_stmt(whole_program(traced).body, [&](const ir::Stmt& stmt) {
    if (const auto* launch = stmt.as<ir::Launch>()) {
      workload.push_back(Surveyor(passes::hoist_allocations(*launch, {target, builtin_intrinsics()})).run());
    }
  });
  return workload;
}

size_t busiest_launch(const Workload& workload) {
  const auto work = [](const LaunchWorkload& launch) { return launch.blocks() * launch.sum(Measure::Operations); };
  return std::ranges::max_element(workload, {}, work) - workload.begin();
}

}  // namespace tw::tuner
