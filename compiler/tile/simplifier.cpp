#include "compiler/tile/simplifier.h"

#include <algorithm>

#include "compiler/tile/block.h"

namespace tw::tile {

bool Simplifier::does_nothing(const ir::Stmt& stmt) const {
  if (const auto* parallel = stmt.as<Parallel>()) return !parallel->body;
  if (const auto* loop = stmt.as<Pipelined>()) return !loop->body || analyzer.bounds(loop->extent).high <= 0;
  if (const auto* realize = stmt.as<BlockRealize>()) return !realize->block.body;
  if (const auto* prefetch = stmt.as<Prefetch>()) return is_int(prefetch->condition, 0);
  const auto* copy = stmt.as<Copy>();
  return copy != nullptr && copy->source.buffer == copy->destination.buffer &&
         copy->source.extents == copy->destination.extents &&
         std::ranges::equal(copy->source.starts, copy->destination.starts,
                            [](const ir::Expr& a, const ir::Expr& b) { return equal(a, b); });
}

ir::Stmt Simplifier::mutate(const ir::Stmt& stmt) {
  const ir::Stmt simpler = ir::Simplifier::mutate(stmt);
  return does_nothing(simpler) ? ir::Stmt() : simpler;
}

}  // namespace tw::tile
