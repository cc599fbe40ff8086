#include <algorithm>

#include "compiler/ir/traverse.h"
#include "compiler/passes/passes.h"
#include "compiler/tile/block.h"

namespace tw::passes {
namespace {

ir::Stmt lower_block(const ir::Stmt& stmt) {
  const auto* realize = stmt.as<tile::BlockRealize>();
  if (realize == nullptr) return stmt;
  const tile::Block& block = realize->block;
  const ir::Stmt body = rewrite_accesses(block.body, [&](ir::Access access) {
    const auto match = std::ranges::find(block.matches, access.buffer, &tile::MatchBufferRegion::buffer);
    if (match == block.matches.end()) return access;
    return ir::Access{match->source.buffer, element_at(match->source, match->axes, access.indices)};
  });
  ir::Substitution values;
  for (size_t axis = 0; axis < block.axes.size(); ++axis) values[block.axes[axis].var.get()] = realize->values[axis];
  return substitute(body, values);
}

}  // namespace

ir::Launch lower_blocks(ir::Launch launch, const Context& /*context*/) {
  launch.body = rewrite_stmts(launch.body, lower_block);
  return launch;
}

}  // namespace tw::passes
