#include "compiler/tile/elementwise.h"

#include "compiler/ir/traverse.h"

namespace tw::tile {
namespace {

/// Whether a tile has this element. Tensors get their guards in a later pass, with all their other accesses.
ir::Expr is_inside(const ir::Buffer& buffer, const std::vector<ir::Expr>& indices, const Span& span) {
  return buffer->scope == ir::Scope::Global ? ir::int_constant(1, ir::kBool, span) : in_bounds(buffer, indices);
}

}  // namespace

ir::Stmt parallel_loop(const std::vector<int64_t>& extents, const Span& span,
                       const std::function<ir::Stmt(const std::vector<ir::Expr>&)>& make) {
  Parallel loop;
  std::vector indices(extents.size(), ir::index_constant(0, span));
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1 && (axis + 1 < extents.size() || !loop.vars.empty())) continue;
    indices[axis] =
        loop.vars.emplace_back(ir::variable(std::string(1, "ijlmn"[loop.vars.size() % 5]), ir::kInt32, span));
    loop.extents.push_back(extents[axis]);
  }
  loop.body = make(indices);
  return {std::move(loop), span};
}

ir::Stmt in_series(const ir::Stmt& stmt, ir::LoopMode mode) {
  if (stmt.as<ir::Seq>()) {
    std::vector<ir::Stmt> stmts = statements_of(stmt);
    for (ir::Stmt& part : stmts) part = in_series(part, mode);
    return ir::seq(stmts);
  }
  const auto* parallel = stmt.as<Parallel>();
  if (parallel == nullptr) return stmt;
  ir::Stmt nest = parallel->body;
  for (size_t axis = parallel->vars.size(); axis-- > 0;)
    nest = loop(parallel->vars[axis], parallel->extents[axis], nest, mode);
  return nest;
}

ir::Stmt store_loop(const Region& destination, const Span& span,
                    const std::function<ir::Expr(const std::vector<ir::Expr>&)>& value) {
  const std::vector<int> axes = long_axes(destination);
  Parallel loop;
  for (const int axis : axes) {
    loop.vars.push_back(ir::variable(std::string(1, "ijlmn"[loop.vars.size() % 5]), ir::kInt32, span));
    loop.extents.push_back(destination.extents[axis]);
  }
  const std::vector<ir::Expr> indices = element_at(destination, axes, loop.vars);
  loop.body = guarded(is_inside(destination.buffer, indices, span),
                      {ir::Store{destination.buffer, indices, value(loop.vars)}, span});
  // Each thread has its own local buffer, so each stores all of it.
  if (destination.buffer->scope == ir::Scope::Local) {
    for (size_t n = axes.size(); n-- > 0;)
      loop.body = ir::loop(loop.vars[n], loop.extents[n], loop.body, ir::LoopMode::Unrolled);
    return loop.body;
  }
  if (axes.empty()) loop = {{ir::variable("i", ir::kInt32, span)}, {1}, loop.body};
  return {std::move(loop), span};
}

ir::Stmt copy_loop(const Copy& copy, const Span& span) {
  return store_loop(copy.destination, span, [&](const std::vector<ir::Expr>& offsets) {
    const ir::Buffer& source = copy.source.buffer;
    const std::vector<ir::Expr> indices = element_at(copy.source, long_axes(copy.source), offsets);
    const ir::Expr value =
        select(is_inside(source, indices, span), load(source, indices, span), ir::constant(0, source->type, span));
    return cast(copy.destination.buffer->type, value);
  });
}

ir::Stmt fill_loop(const Region& region, const ir::Expr& value, const Span& span) {
  if (!reads_memory(value)) return store_loop(region, span, [&](const auto& /*offsets*/) { return value; });
  // The value may be read from the region itself.
  const ir::Expr snapshot = ir::variable("value", value->type, span);
  return ir::seq({{ir::Let{snapshot, value}, span}, fill_loop(region, snapshot, span)});
}

}  // namespace tw::tile
