#include "compiler/cuda/dependence.h"
#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/shared_tiles.h"
#include "compiler/ir/analyzer.h"
#include "compiler/ir/traverse.h"

namespace tw::cuda {

namespace {

/// Whether the blocks' loops differ in length, as under a causal mask. The chip then balances them better than turns
/// do.
bool is_uneven(const ir::Launch& launch) {
  const Dependence dependence(launch);
  bool found = false;
  for_each_stmt(launch.body, [&](const ir::Stmt& stmt) {
    const auto* loop = stmt.as<ir::For>();
    found = found || (loop && dependence.of(loop->extent).any() && holds_mark(loop->body, kSignalMark));
  });
  return found;
}

}  // namespace

ir::Launch keep_blocks_resident(ir::Launch launch, const Context& context) {
  double blocks = 1;
  for (const ir::Expr& extent : launch.grid) blocks *= static_cast<double>(ir::Analyzer().bounds(extent).high);
  // The next tile's loads overlap this tile's end, so no two buffers can share memory.
  if (context.knobs.persistent == 0 || blocks <= context.target.processors || !holds_mark(launch.body, kProducerMark) ||
      unshared_bytes(launch.body) > context.target.max_shared_bytes || is_uneven(launch)) {
    launch.body = without(launch.body, {kBetweenTilesMark});
    return launch;
  }
  launch.body = rewrite_stmts(launch.body, [](const ir::Stmt& stmt) {
    return has_mark(stmt, kBetweenTilesMark) ? stmt.as<ir::Marked>()->body : stmt;
  });
  std::vector<ir::Stmt> before;
  std::vector<ir::Stmt> work;
  std::vector<ir::Stmt> after;
  for (const ir::Stmt& stmt : statements_of(launch.body)) {
    const bool comes_first = is_declaration(stmt) || has_mark(stmt, kSetupMark);
    (comes_first ? before : has_mark(stmt, kFinishMark) ? after : work).push_back(stmt);
  }
  launch.body = ir::seq({ir::seq(before), marked(kEachTileMark, ir::seq(work), work.front().span()), ir::seq(after)});
  return launch;
}

}  // namespace tw::cuda
