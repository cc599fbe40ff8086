#include "compiler/language/launch.h"

#include <fmt/core.h>

#include "compiler/ir/traverse.h"
#include "compiler/language/buffers.h"
#include "compiler/language/loops.h"
#include "compiler/python/containers.h"

namespace tw::language {
namespace {

using Block = Builder::Block;

struct Grid final : Object {
  std::string type_name() const override { return "T.Kernel"; }

  std::vector<int64_t> extents;
  int64_t threads = 1;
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
  grid->extents = extents_of(c, c.rest.positional.empty() ? std::vector<Value>{1} : c.rest.positional, "grid");
  const Value threads = c["threads"].is_none() ? 128 : c["threads"];
  const auto* parts = threads.as<python::Sequence>();
  for (const int64_t extent : extents_of(c, parts ? parts->items : std::vector{threads}, "thread count"))
    grid->threads *= extent;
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

constexpr Builtin kNames[] = {
    {"Kernel", "*blocks threads? prelude? is_cpu? cluster_dims?", kernel},
    {"use_swizzle", "panel_size order? enable?", use_swizzle},
};

}  // namespace

python::Flow trace_with(Tracer& tracer, const Node& statement) {
  Interpreter& py = tracer.py;
  Builder& builder = tracer.builder;
  const Node& item = statement[0][0];
  const Value manager = py.evaluate(item[0]);
  const auto* grid = manager.as<Grid>();
  if (!grid) py.mismatch(manager, "T.Kernel(...) after 'with'");
  if (statement[0].children.size() > 1) py.fail("'with' on several items is not supported");
  KernelState& kernel = tracer.current_kernel("T.Kernel");
  if (builder.depth() > 1) py.fail("T.Kernel inside a T.Kernel or under device control flow is not supported");

  ir::Launch launch{.threads = grid->threads};
  python::Flow flow = python::Flow::Next;
  launch.body = builder.collect(Block::Launch, [&] {
    const Node* target = item.children[1];
    for (const int64_t extent : grid->extents) {
      const size_t axis = launch.grid.size();
      launch.grid.push_back(expr_of(py, extent));
      launch.block_vars.push_back(
          builder.counter(index_name(target, axis, grid->extents.size(), {'b', "xyz"[axis]}), ir::kInt32));
    }
    launch.thread_var = builder.counter("thread", ir::kInt32);
    if (target) bind_indices(py, *target, launch.block_vars);
    flow = py.execute(statement[1]);
  });
  launch.raster = std::exchange(kernel.raster, {});
  builder.emit(std::move(launch));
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

std::span<const Builtin> launch_names() { return kNames; }

}  // namespace tw::language
