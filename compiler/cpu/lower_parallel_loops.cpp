#include "compiler/cpu/passes.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/layouts.h"
#include "compiler/tile/analyzer.h"

namespace tw::cpu {
namespace {

using ir::Expr;
using ir::Stmt;

/// The last axis of a loop: whole vectors, then what is left over.
Stmt vector_loop(const Expr& var, int64_t extent, const Stmt& body, int lanes) {
  const Expr chunk = ir::variable(var->name, ir::kInt32, var->span);
  const Expr lane = ir::variable("lane", ir::kInt32, var->span);
  const Stmt vector = loop(lane, lanes, duplicate(body, {{var.get(), chunk * lanes + lane}}), ir::LoopMode::Vectorized);
  const Stmt last = substitute(body, {{var.get(), var + extent / lanes * lanes}});
  return ir::seq({loop(chunk, extent / lanes, vector), loop(var, extent % lanes, last)});
}

/// The last two axes of a loop whose one store is contiguous along the outer of them, as when `b` is packed from its
/// transpose. Squares of values are computed by rows, transposed in registers and stored by columns.
/// Nothing for any other loop.
Stmt transposing_loops(const tile::Parallel& parallel, const passes::Layouts& layouts, int lanes, const Span& span) {
  const auto* store = parallel.body.as<ir::Store>();
  const size_t rank = parallel.vars.size();
  if (store == nullptr || rank < 2 || store->value->type != ir::kFloat32) return {};
  const Expr& row = parallel.vars[rank - 2];
  const Expr& column = parallel.vars[rank - 1];
  const int64_t rows = parallel.extents[rank - 2];
  const int64_t columns = parallel.extents[rank - 1];
  if (rows % lanes != 0 || columns % lanes != 0) return {};

  const Expr line = ir::variable("line", ir::kInt32, span);
  const Expr lane = ir::variable("lane", ir::kInt32, span);
  const auto at = [&](const Expr& down, const Expr& across) {
    return ir::Substitution{{row.get(), row * lanes + down}, {column.get(), column * lanes + across}};
  };
  tile::Analyzer analyzer;
  analyzer.bind(lane, lanes);
  const Expr offset = passes::offset_in(layouts, store->buffer, store->indices);
  if (analyzer.stride(substitute(offset, at(lane, line)), lane) != 1) return {};

  const ir::Buffer square = ir::make_buffer("square", ir::kFloat32, {lanes, lanes}, ir::Scope::Local, span);
  const auto by_lines = [&](const ir::Store& access, const ir::Substitution& place) {
    return duplicate(
        loop(line, lanes, loop(lane, lanes, substitute(Stmt(access, span), place), ir::LoopMode::Vectorized)));
  };
  const Expr zero = ir::index_constant(0, span);
  const Stmt body = ir::seq({
      {ir::Allocate{square}, span},
      by_lines({square, {line, lane}, store->value}, at(line, lane)),
      ir::call_statement("tw_transpose_float32x" + std::to_string(lanes), {address(square, {zero, zero}, span)}, span),
      by_lines({store->buffer, store->indices, load(square, {line, lane}, span)}, at(lane, line)),
  });
  return loop(row, rows / lanes, loop(column, columns / lanes, body));
}

}  // namespace

ir::Launch lower_parallel_loops(ir::Launch launch, const Context& context) {
  const int lanes = lanes_of(context.target);
  const passes::Layouts layouts = passes::layouts_in(launch.body);
  launch.body = rewrite_stmts(launch.body, [&](const Stmt& stmt) {
    const auto* parallel = stmt.as<tile::Parallel>();
    if (parallel == nullptr) return stmt;
    Stmt nest = context.plain ? Stmt() : transposing_loops(*parallel, layouts, lanes, stmt.span());
    size_t outer = parallel->vars.size() - (nest ? 2 : 1);
    if (!nest) nest = vector_loop(parallel->vars[outer], parallel->extents[outer], parallel->body, lanes);
    while (outer-- > 0) nest = loop(parallel->vars[outer], parallel->extents[outer], nest);
    return nest;
  });
  launch.threads = 1;
  return launch;
}

}  // namespace tw::cpu
