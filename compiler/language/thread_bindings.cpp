#include "compiler/language/thread_bindings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/language/loops.h"
#include "compiler/language/reducer_loops.h"
#include "compiler/language/scalars.h"
#include "compiler/language/thread_loops.h"

namespace tw::language {
namespace {

using Block = Builder::Block;
using ir::Stmt;

constexpr std::array<std::string_view, 6> kIndices = {"blockIdx.x",  "blockIdx.y",  "blockIdx.z",
                                                      "threadIdx.x", "threadIdx.y", "threadIdx.z"};

bool is_block_loop(const Stmt& stmt) { return bound_index(stmt).starts_with("block"); }

/// Moves the block loops that enclose all else in `stmt`, but for bindings and allocations, to the launch's grid.
Stmt lift_block_loops(const Stmt& stmt, ir::Launch& launch) {
  std::vector<Stmt> stmts = statements_of(stmt);
  const auto only_declares = [](const Stmt& part) { return part.as<ir::Let>() || part.as<ir::Allocate>(); };
  if (stmts.empty() || bound_index(stmts.back()).empty()) return stmt;
  if (!std::all_of(stmts.begin(), stmts.end() - 1, only_declares)) return stmt;

  const Stmt last = stmts.back();
  const std::string_view index = bound_index(last);
  ir::For loop = bound_loop(last);
  if (is_block_loop(last)) {
    const size_t axis = index.back() - 'x';
    while (launch.grid.size() <= axis) {
      launch.grid.push_back(ir::index_constant(1, last.span()));
      launch.block_vars.emplace_back();
    }
    if (launch.block_vars[axis]) throw Error(last.span(), fmt::format("{} is bound twice", index));
    launch.grid[axis] = loop.extent;
    launch.block_vars[axis] = loop.var;
    stmts.back() = lift_block_loops(loop.body, launch);
  } else {
    loop.body = lift_block_loops(loop.body, launch);
    stmts.back() = bind_loop(index, loop, last.span());
  }
  return ir::seq(stmts);
}

/// As many as the longest loops over the three indices need.
int64_t thread_count(const Stmt& body) {
  constexpr int64_t kThreadsOfTileOperations = 128;
  std::array<int64_t, 3> extents = {0, 0, 0};
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (!bound_index(stmt).starts_with("thread")) return;
    int64_t& extent = extents.at(bound_index(stmt).back() - 'x');
    extent = std::max(extent, bound_loop(stmt).extent->int_value);
  });
  if (std::ranges::max(extents) == 0) return is_core(body) ? 1 : kThreadsOfTileOperations;
  int64_t count = 1;
  for (const int64_t extent : extents) count = std::min<int64_t>(count * std::max<int64_t>(extent, 1), INT32_MAX);
  return count;
}

Stmt without_bindings(const Stmt& body, const KernelState& kernel) {
  for_each_stmt(body, [](const Stmt& stmt) {
    if (!is_block_loop(stmt)) return;
    throw Error(stmt.span(), fmt::format("a loop over {} must enclose all the work of its launch", bound_index(stmt)),
                "nest the loops over blocks directly in each other, outside T.Kernel and any other loop or branch");
  });
  return lower_thread_loops(resolve_views(separate_updates(body, kernel.reducers), kernel.views));
}

ir::Launch launch_of(const Stmt& outermost, const KernelState& kernel) {
  const Span& span = outermost.span();
  ir::Launch launch{{ir::Expr()}, {ir::index_constant(1, span)}, ir::variable("thread", ir::kInt32, span)};
  const Stmt body = lift_block_loops(outermost, launch);
  for (size_t axis = 0; axis < launch.grid.size(); ++axis) {
    if (!launch.block_vars[axis]) launch.block_vars[axis] = ir::variable({'b', "xyz"[axis]}, ir::kInt32, span);
  }
  launch.threads = thread_count(body);
  launch.body = without_bindings(body, kernel);
  return launch;
}

struct Binding final : Loop {
  bool may_open_launch() const override { return true; }

  void trace(Tracer& tracer, const Node& statement) const override {
    open(tracer, statement[0], [&] { tracer.execute_nested(statement[2]); });
  }

  /// Traces the loop whose index is `target`, and whose statements `fill` emits.
  void open(Tracer& tracer, const Node& target, const std::function<void()>& fill) const {
    Builder& builder = tracer.builder;
    KernelState& kernel = tracer.current_kernel("T.thread_binding");
    if (builder.is_inside(Block::Parallel)) tracer.py.fail("T.thread_binding cannot stand inside T.Parallel");
    kernel.has_bindings = true;
    if (builder.is_inside(Block::Launch)) {
      const Stmt loop = traced_loop(tracer, target, fill);
      return builder.emit(kernel.open_bindings > 0 ? loop : without_bindings(loop, kernel));
    }
    if (builder.depth() > 1) builder.require_launch("this loop");
    ir::Launch launch =
        launch_of(builder.collect(Block::Launch, [&] { builder.emit(traced_loop(tracer, target, fill)); }), kernel);
    launch.raster = std::exchange(kernel.raster, {});
    builder.emit(std::move(launch));
  }

  Stmt traced_loop(Tracer& tracer, const Node& target, const std::function<void()>& fill) const {
    Builder& builder = tracer.builder;
    const std::string name = index_name(&target, 0, 1, "index");
    ir::For loop{.extent = expr_of(tracer.py, extent)};
    ++tracer.kernel->open_bindings;
    loop.body = builder.collect(Block::Loop, [&] {
      const bool is_plain = is_int(start, 0) && start->type == ir::kInt32;
      loop.var = builder.counter(is_plain ? name : name + "_trip", ir::kInt32);
      bind_indices(tracer.py, target, {builder.snapshot(name, start + loop.var)});
      fill();
    });
    --tracer.kernel->open_bindings;
    if (jumps_out(loop.body)) tracer.py.fail("'break' and 'continue' cannot leave T.thread_binding", "use an 'if'");
    return bind_loop(index, loop, tracer.py.here());
  }

  std::string index;
  ir::Expr start;
  int64_t extent = 0;
};

/// The first name in an assignment's target that has just been given a T.thread_binding, and that binding.
std::pair<const Node*, const Binding*> assigned_binding(Interpreter& py, const Node& target) {
  if (target.kind == Node::Kind::Name) {
    const auto& names = py.frame().scope->names;
    const auto found = names.find(target.text);
    return {&target, found == names.end() ? nullptr : found->second.as<Binding>()};
  }
  if (target.kind != Node::Kind::Tuple && target.kind != Node::Kind::List) return {};
  for (const Node* part : target.children) {
    if (const auto found = assigned_binding(py, *part); found.second) return found;
  }
  return {};
}

/// Traces `rest` inside a loop for each binding that `target` has been given.
python::Flow trace_bound(Tracer& tracer, const Node& target, std::span<const Node* const> rest) {
  const auto [name, binding] = assigned_binding(tracer.py, target);
  if (binding == nullptr) return trace_block(tracer, rest);
  const Interpreter::Step step(tracer.py, name);
  python::Flow flow = python::Flow::Next;
  binding->open(tracer, *name, [&] { flow = trace_bound(tracer, target, rest); });
  return flow;
}

Value thread_binding(Call& c) {
  auto* loop = c.py.make<Binding>();
  // The index may stand in the place of `stop`.
  const bool is_short = c["stop"].text() != nullptr && c["thread"].is_none();
  const Value stop = is_short ? Value() : c["stop"];
  loop->index = c.text(is_short ? "stop" : "thread");
  if (std::ranges::count(kIndices, loop->index) == 0) {
    c.py.fail(fmt::format("a loop cannot be bound to '{}'", loop->index),
              fmt::format("the indices are {}", fmt::join(kIndices, ", ")));
  }
  const auto [first, last] = unified(c.py, stop.is_none() ? Value(0) : c["start"], stop.is_none() ? c["start"] : stop);
  if (!first->type.is_integer() || !as_int(first) || !as_int(last)) {
    c.py.fail(c.callee.name + " needs static integers as its bounds");
  }
  const __int128 extent = __int128{last->int_value} - first->int_value;
  if (extent < 1 || extent > INT32_MAX) c.py.fail(c.callee.name + " must have 1 to 2^31 - 1 iterations");
  loop->start = first->type.is_index() ? first : cast(ir::kInt64, first);
  loop->extent = static_cast<int64_t>(extent);
  return loop;
}

/// Outside thread loops, barriers are inserted wherever they are needed.
Value barrier(Call& c) {
  const KernelState* kernel = tracer_of(c.py).kernel;
  if (kernel && kernel->role == KernelState::Role::Device) {
    c.py.fail(c.callee.name + " is not supported in a private function", "make it a @T.macro");
  }
  const bool may_be_by_thread =
      kernel && (kernel->open_bindings > 0 || (kernel->launch && !builder_of(c.py).is_inside(Block::Parallel)));
  return may_be_by_thread ? operation(c.py, ir::Marked{std::string(kBarrierMark)}) : Value();
}

constexpr Builtin kBindingNames[] = {
    {"thread_binding", "start stop? thread? * annotations?", thread_binding},
    {"sync_threads", "barrier_id? arrive_count?", barrier},
    {"sync_warp", "mask?", barrier},
    {"tvm_storage_sync", "storage_scope", barrier},
};

}  // namespace

python::Flow trace_block(Tracer& tracer, std::span<const Node* const> statements) {
  for (size_t n = 0; n < statements.size(); ++n) {
    const Node& statement = *statements[n];
    if (const python::Flow flow = tracer.py.execute(statement); flow != python::Flow::Next) return flow;
    const bool assigns = statement.kind == Node::Kind::Assign || statement.kind == Node::Kind::Annotated;
    if (assigns && assigned_binding(tracer.py, statement[0]).second) {
      return trace_bound(tracer, statement[0], statements.subspan(n + 1));
    }
  }
  return python::Flow::Next;
}

std::span<const Builtin> thread_binding_names() { return kBindingNames; }

}  // namespace tw::language
