#include <algorithm>

#include "compiler/cuda/passes.h"
#include "compiler/cuda/shared_tiles.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"

namespace tw::cuda {
namespace {

using ir::Stmt;

/// Whether the statement is a pipelined loop whose iterations each overwrite the tile before they use it.
bool refills(const Stmt& stmt, const ir::Buffer& tile) {
  const auto* loop = stmt.as<tile::Pipelined>();
  if (loop == nullptr || tile::effects_of(loop->extent).touches(tile)) return false;
  const std::vector<Stmt> body = statements_of(loop->body);
  const auto first = std::ranges::find_if(body, [&](const Stmt& part) { return tile::effects_of(part).touches(tile); });
  return first != body.end() && tile::overwritten_by(*first) == tile;
}

}  // namespace

ir::Launch separate_tiles(ir::Launch launch, const Context& context) {
  std::vector<Stmt> stmts = statements_of(launch.body);
  if (std::ranges::count_if(stmts, [](const Stmt& stmt) { return stmt.as<tile::Pipelined>() != nullptr; }) < 2)
    return launch;
  // One loop's rings can take the place of another's.
  const int64_t spare = context.target.max_shared_bytes - unshared_bytes(launch.body);
  if (std::ranges::any_of(stmts, [&](const Stmt& stmt) { return ring_bytes(stmt) > spare; })) return launch;

  std::vector<Stmt> allocations;
  for (const ir::Buffer& tile : tile::effects_of(launch.body).written) {
    const auto uses = [&](const Stmt& stmt) { return tile::effects_of(stmt).touches(tile); };
    const auto shares = [&](const Stmt& stmt) { return uses(stmt) && !refills(stmt, tile); };
    if (tile->scope != ir::Scope::Shared || std::ranges::any_of(stmts, shares)) continue;
    for (auto stmt = std::ranges::find_if(stmts, uses) + 1; stmt != stmts.end(); ++stmt) {
      if (!uses(*stmt)) continue;
      const ir::Buffer own = ir::make_buffer(tile->name, tile->type, static_shape(tile), tile->scope, tile->span);
      allocations.emplace_back(ir::Allocate{own}, tile->span);
      *stmt = replace_buffers(*stmt, {{tile, own}});
    }
  }
  launch.body = ir::seq({ir::seq(allocations), ir::seq(stmts)});
  return launch;
}

}  // namespace tw::cuda
