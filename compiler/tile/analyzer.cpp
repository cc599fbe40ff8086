#include "compiler/tile/analyzer.h"

#include "compiler/ir/traverse.h"
#include "compiler/tile/block.h"

namespace tw::tile {

void Analyzer::enter(const ir::Stmt& stmt) {
  if (const auto* parallel = stmt.as<Parallel>()) {
    for (size_t axis = 0; axis < parallel->vars.size(); ++axis) bind(parallel->vars[axis], parallel->extents[axis]);
  } else if (const auto* pipelined = stmt.as<Pipelined>()) {
    bind(pipelined->var, std::max<int64_t>(bounds(pipelined->extent).high, 1));
  } else if (const auto* realize = stmt.as<BlockRealize>()) {
    for (size_t axis = 0; axis < realize->values.size(); ++axis) {
      bind(realize->block.axes[axis].var, bounds(realize->values[axis]));
    }
  } else {
    ir::Analyzer::enter(stmt);
  }
}

void Analyzer::enter_all(const ir::Stmt& stmt) {
  for_each_stmt(stmt, [&](const ir::Stmt& part) { enter(part); });
}

}  // namespace tw::tile
