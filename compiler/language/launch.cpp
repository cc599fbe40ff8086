#include "compiler/language/launch.h"

#include <fmt/core.h>

#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"
#include "compiler/language/buffers.h"
#include "compiler/language/grid_barriers.h"
#include "compiler/language/loops.h"
#include "compiler/language/reducer_loops.h"
#include "compiler/language/sizes.h"
#include "compiler/language/thread_loops.h"
#include "compiler/language/warps.h"
#include "compiler/python/containers.h"
#include "compiler/tile/effects.h"

namespace tw::language {
namespace {

using Block = Builder::Block;

struct Grid final : Object {
  std::string type_name() const override { return "T.Kernel"; }

  std::vector<Value> given;
  std::vector<int64_t> extents;
  std::vector<int64_t> threads;  ///< Three, x first.
};

/// One to three positive extents whose product fits an int32.
std::vector<int64_t> extents_of(Call& c, const std::vector<Value>& given, std::string_view what) {
  if (given.empty() || given.size() > 3)
    c.py.fail(fmt::format("the {} takes 1 to 3 extents, not {}", what, given.size()));
  std::vector<int64_t> extents;
  extents.reserve(given.size());
  for (const Value extent : given) extents.push_back(c.py.to_int(extent, fmt::format("the {}", what)));
  int64_t room = INT32_MAX;
  for (const int64_t extent : extents) {
    if (extent < 1) c.py.fail(fmt::format("the {} {} must be positive", what, shape_text(extents)));
    room /= extent;
    if (room == 0) c.py.fail(fmt::format("the {} {} is past the limit of 2^31 - 1", what, shape_text(extents)));
  }
  return extents;
}

Value kernel(Call& c) {
  if (!c["cluster_dims"].is_none()) c.py.fail(c.role("cluster_dims") + " is not supported");
  auto* grid = c.py.make<Grid>();
  grid->given = c.rest.positional.empty() ? std::vector<Value>{1} : c.rest.positional;
  std::vector<Value> plain;
  for (const Value extent : grid->given) plain.emplace_back(free_extent(c.py, extent, "the grid"));
  grid->extents = extents_of(c, plain, "grid");
  const Value threads = c["threads"].is_none() ? 128 : c["threads"];
  const auto* parts = threads.as<python::Sequence>();
  grid->threads = extents_of(c, parts ? parts->items : std::vector{threads}, "thread count");
  grid->threads.resize(3, 1);
  return grid;
}

Value use_swizzle(Call& c) {
  builder_of(c.py).require_launch(c.callee.name);
  const std::string order = c.has("order") ? c.text("order") : "row";
  if (order != "row" && order != "column" && order != "col" && order != "mlx") {
    c.py.fail(fmt::format("the order '{}' must be 'row', 'column' or 'mlx'", order));
  }
  if (!c.flag("enable", true)) return {};
  const int64_t panel = c.integer("panel_size");
  if (panel < 0 || panel > INT32_MAX) c.py.fail(fmt::format("the panel size {} is out of range", panel));
  tracer_of(c.py).kernel->raster = {panel, order.starts_with("col")};
  return {};
}

Value grid_barrier(Call& c) {
  if (!tracer_of(c.py).current_kernel(c.callee.name).launch || builder_of(c.py).depth() != 2) {
    c.py.fail(c.callee.name + " is supported only directly inside 'with T.Kernel(...)', under no loop or branch");
  }
  return operation(c.py, ir::Marked{std::string(kGridBarrierMark)});
}

/// The body as loops over the threads, of which it is the code.
ir::Stmt over_threads(ir::Stmt body, const LaunchState& state, const Span& span) {
  for (size_t axis = 0; axis < state.threads.size(); ++axis) {
    const ir::Expr& var = state.thread_vars[axis];
    if (axis > 0 && state.threads[axis] == 1) {
      body = substitute(body, {{var.get(), ir::index_constant(0, span)}});
    } else {
      body = bind_loop(
          std::string("threadIdx.") + "xyz" [axis], { var, ir::index_constant(state.threads[axis], span), body }, span);
    }
  }
  return body;
}

/// The traced body with nothing left that only the language knows, but for the barriers of its threads and its grid.
ir::Stmt plain_body(ir::Stmt body, const KernelState& kernel, const LaunchState& state) {
  for (const View& view : state.annotated)
    body = resolve_views(replace_buffers(body, {{view.base, view.buffer}}), {view});
  if (state.is_by_thread) {
    const ir::Stmt own =
        rewrite_stmts(body, [](const ir::Stmt& stmt) { return tile::is_collective(stmt) ? ir::Stmt() : stmt; });
    for (const ir::Buffer& buffer : tile::effects_of(own).written) {
      if (!kernel.reducers.contains(buffer)) continue;
      throw Error(buffer->span,
                  fmt::format("in code written by thread, the reducer '{}' can be updated only inside T.Parallel",
                              buffer->name));
    }
  }
  return resolve_views(separate_updates(body, kernel.reducers), kernel.views);
}

python::Flow trace_attribute(Tracer& tracer, const Attribute& attribute, const Node& body) {
  std::optional<LaunchState>& launch = tracer.current_kernel("T.attr").launch;
  if (!launch || attribute.reducer.is_none()) return tracer.py.execute(body);
  const Value outer = std::exchange(launch->reducer, attribute.reducer);
  const python::Flow flow = tracer.py.execute(body);
  launch->reducer = outer;
  return flow;
}

constexpr Builtin kLaunchNames[] = {
    {"sync_grid", "", grid_barrier},
    {"sync_global", "", grid_barrier},
    {"Kernel", "*blocks threads? prelude? is_cpu? cluster_dims?", kernel},
    {"use_swizzle", "panel_size order? enable?", use_swizzle},
};

}  // namespace

python::Flow trace_with(Tracer& tracer, const Node& statement) {
  Interpreter& py = tracer.py;
  Builder& builder = tracer.builder;
  const Node& item = statement[0][0];
  const Value manager = py.evaluate(item[0]);
  if (const auto* attribute = manager.as<Attribute>()) return trace_attribute(tracer, *attribute, statement[1]);
  const auto* grid = manager.as<Grid>();
  if (!grid) py.mismatch(manager, "T.Kernel(...) after 'with'");
  if (statement[0].children.size() > 1) py.fail("'with' on several items is not supported");
  KernelState& kernel = tracer.current_kernel("T.Kernel");
  if (builder.depth() > 1) py.fail("T.Kernel inside a T.Kernel or under device control flow is not supported");

  ir::Launch launch{.threads = ir::product(grid->threads)};
  python::Flow flow = python::Flow::Next;
  launch.body = builder.collect(Block::Launch, [&] {
    const Node* target = item.children[1];
    for (const int64_t extent : grid->extents) {
      const size_t axis = launch.grid.size();
      launch.grid.push_back(expr_of(py, Value(extent).with_formula(grid->given[axis].formula()), ir::kInt32));
      launch.block_vars.push_back(
          builder.counter(index_name(target, axis, grid->extents.size(), {'b', "xyz"[axis]}), ir::kInt32));
    }
    launch.thread_var = builder.counter("thread", ir::kInt32);
    kernel.launch = {launch.block_vars, grid->extents, {}, grid->threads};
    for (const char* name : {"tx", "ty", "tz"}) kernel.launch->thread_vars.push_back(builder.counter(name, ir::kInt32));
    if (target) bind_indices(py, *target, launch.block_vars);
    flow = py.execute(statement[1]);
  });
  launch.raster = std::exchange(kernel.raster, {});
  const LaunchState state = std::exchange(kernel.launch, {}).value();
  kernel.has_bindings |= state.is_by_thread;
  const std::vector<ir::Stmt> phases = phases_of(plain_body(launch.body, kernel, state));
  for (const ir::Stmt& phase : phases) {
    launch.body = lower_thread_loops(state.is_by_thread && phase ? over_threads(phase, state, py.here()) : phase);
    const ir::Stmt whole(launch, py.here());
    builder.emit(phases.size() > 1 ? duplicate(whole) : whole);
  }
  return flow;
}

ir::Stmt gather_launches(const ir::Stmt& body) {
  std::vector<ir::Stmt> lets;
  std::vector<ir::Stmt> launches;
  for (const ir::Stmt& stmt : ir::statements_of(body)) {
    if (stmt.as<ir::Let>()) {
      lets.push_back(stmt);
    } else if (lets.empty() || !stmt.as<ir::Launch>()) {
      launches.push_back(stmt);
    } else {
      ir::Launch launch = *stmt.as<ir::Launch>();
      launch.body = ir::duplicate(ir::seq({ir::seq(lets), launch.body}));
      launches.emplace_back(std::move(launch), stmt.span());
    }
  }
  return ir::seq(launches);
}

std::span<const Builtin> launch_names() { return kLaunchNames; }

}  // namespace tw::language
