#include <fmt/core.h>

#include "compiler/ir/traverse.h"
#include "compiler/passes/passes.h"
#include "compiler/source/error.h"
#include "compiler/tile/ssa.h"

namespace tw::passes {
namespace {

constexpr int64_t kMaxStatements = 10000;

ir::Stmt expand(const ir::Stmt& stmt) {
  const auto* loop = stmt.as<ir::For>();
  if (loop == nullptr || loop->mode != ir::LoopMode::Expanded) return stmt;
  const auto extent = as_int(loop->extent);
  if (!extent || jumps_out(loop->body)) {
    return {ir::For{loop->var, loop->extent, loop->body, ir::LoopMode::Unrolled}, stmt.span()};
  }
  int64_t size = 1;
  for_each_stmt(loop->body, [&](const ir::Stmt& /*part*/) { ++size; });
  if (*extent > kMaxStatements / size) {
    throw Error(stmt.span(), fmt::format("unrolling this loop would make more than {} statements", kMaxStatements),
                "give it an unroll_factor in place of explicit=True");
  }
  std::vector<ir::Stmt> iterations;
  for (int64_t index = 0; index < *extent; ++index) {
    iterations.push_back(substitute(loop->body, {{loop->var.get(), ir::index_constant(index, stmt.span())}}));
  }
  return ir::seq(iterations);
}

}  // namespace

ir::Launch expand_loops(ir::Launch launch, const Context& /*context*/) {
  const ir::Stmt expanded = rewrite_stmts(launch.body, expand);
  if (expanded != launch.body) launch.body = tile::to_ssa(expanded);
  return launch;
}

}  // namespace tw::passes
