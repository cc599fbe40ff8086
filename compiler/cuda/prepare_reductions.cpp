#include "compiler/cuda/passes.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/elementwise.h"
#include "compiler/tile/reduction.h"

namespace tw::cuda {
namespace {

ir::Stmt prepare(const tile::Reduce& reduce, const Span& span) {
  const ir::Type type = reduce.destination->type;
  const ir::Type wide = tile::accumulator_type(type);
  std::vector<int64_t> shape = static_shape(reduce.source);
  std::vector<ir::Stmt> stmts;
  const auto fragment = [&](const std::string& name, ir::Type of) {
    ir::Buffer buffer = ir::make_buffer(name, of, shape, ir::Scope::Fragment, span);
    stmts.emplace_back(ir::Allocate{buffer}, span);
    return buffer;
  };
  tile::Reduce own = reduce;
  if (reduce.source->scope != ir::Scope::Fragment || (type != wide && type != reduce.source->type)) {
    own.source = fragment(reduce.source->name + "_terms", type);
    stmts.emplace_back(tile::Copy{tile::whole(reduce.source, span), tile::whole(own.source, span)}, span);
  }
  shape[reduce.axis] = 1;
  own.destination = fragment(reduce.destination->name + "_totals", wide);
  own.clear = true;
  stmts.emplace_back(own, span);
  stmts.push_back(tile::parallel_loop(shape, span, [&](const std::vector<ir::Expr>& line) {
    return store_total(reduce, line, load(own.destination, line, span), span);
  }));
  return ir::seq(stmts);
}

}  // namespace

ir::Launch prepare_reductions(ir::Launch launch, const Context& /*context*/) {
  launch.body = rewrite_stmts(launch.body, [](const ir::Stmt& stmt) {
    return stmt.as<tile::Reduce>() ? prepare(*stmt.as<tile::Reduce>(), stmt.span()) : stmt;
  });
  return launch;
}

}  // namespace tw::cuda
