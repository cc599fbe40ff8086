#include <algorithm>

#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/passes.h"
#include "compiler/tile/elementwise.h"
#include "compiler/tile/reduction.h"

namespace tw::passes {
namespace {

using ir::Expr;
using ir::Stmt;
using Indices = std::vector<Expr>;

/// How many elements one thread takes in turn, where there are more threads than lines.
constexpr int64_t kRun = 8;

Indices with(Indices indices, int axis, const Expr& index) {
  indices[axis] = index;
  return indices;
}

/// Scans runs on their own, then the runs' totals, and adds to each run what came before it.
Stmt scan_in_runs(const ir::Buffer& tile, int axis, ir::Op op, int64_t threads, const Span& span) {
  const std::vector<int64_t> shape = static_shape(tile);
  const int64_t length = shape[axis];
  const int64_t run = length <= 2 * kRun || element_count(tile) / length >= threads ? length : kRun;
  std::vector<int64_t> runs = shape;
  runs[axis] = ir::ceil_div(length, run);
  const ir::Buffer totals = ir::make_buffer(tile->name + "_totals", tile->type, runs, ir::Scope::Shared, span);

  Stmt within = tile::parallel_loop(runs, span, [&](const Indices& at) {
    const ir::Buffer total = ir::make_buffer("total", tile->type, {1}, ir::Scope::Local, span);
    const Indices zero = {ir::index_constant(0, span)};
    const Expr so_far = load(total, zero, span);
    const Expr step = ir::variable("step", ir::kInt32, span);
    const Indices element = with(at, axis, at[axis] * run + step);
    const Stmt add = ir::seq({{ir::Store{total, zero, binary(op, so_far, load(tile, element, span))}, span},
                              {ir::Store{tile, element, so_far}, span}});
    return ir::seq({{ir::Allocate{total}, span},
                    {ir::Store{total, zero, tile::identity_of(op, tile->type, span)}, span},
                    loop(step, run, guarded(less(element[axis], length), add)),
                    run < length ? Stmt(ir::Store{totals, at, so_far}, span) : Stmt()});
  });
  if (run == length) return within;

  const Stmt across = tile::parallel_loop(shape, span, [&](const Indices& at) {
    const Expr before = load(totals, with(at, axis, at[axis] / run - 1), span);
    return guarded(less(ir::index_constant(run - 1, span), at[axis]),
                   {ir::Store{tile, at, binary(op, before, load(tile, at, span))}, span});
  });
  return ir::seq({{ir::Allocate{totals}, span}, within, scan_in_runs(totals, axis, op, threads, span), across});
}

Stmt lower(const tile::Scan& scan, int64_t threads, const Span& span) {
  const ir::Buffer& tile = scan.buffer;
  const std::vector<int64_t> shape = static_shape(tile);
  const ir::Buffer wide =
      ir::make_buffer(tile->name + "_scan", tile::accumulator_type(tile->type), shape, ir::Scope::Shared, span);
  const auto in_order = [&](const Indices& at) {
    return scan.reverse ? with(at, scan.axis, tile->shape[scan.axis] - 1 - at[scan.axis]) : at;
  };
  const auto enter = [&](const Indices& at) {
    return Stmt(ir::Store{wide, in_order(at), cast(wide->type, load(tile, at, span))}, span);
  };
  const auto leave = [&](const Indices& at) {
    return Stmt(ir::Store{tile, at, cast(tile->type, load(wide, in_order(at), span))}, span);
  };
  return ir::seq({{ir::Allocate{wide}, span},
                  tile::parallel_loop(shape, span, enter),
                  scan_in_runs(wide, scan.axis, scan.op, threads, span),
                  tile::parallel_loop(shape, span, leave)});
}

}  // namespace

ir::Launch lower_scans(ir::Launch launch, const Context& context) {
  launch.body = rewrite_stmts(launch.body, [&](const Stmt& stmt) {
    const auto* scan = stmt.as<tile::Scan>();
    return scan ? lower(*scan, context.target.is_cuda() ? launch.threads : 1, stmt.span()) : stmt;
  });
  return launch;
}

}  // namespace tw::passes
