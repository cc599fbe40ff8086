#include "compiler/ir/traverse.h"
#include "compiler/passes/passes.h"
#include "compiler/tile/operations.h"

namespace tw::passes {

ir::Launch hoist_allocations(ir::Launch launch, const Context& /*context*/) {
  std::vector<ir::Stmt> stmts;
  const ir::Stmt rest = rewrite_stmts(launch.body, [&](const ir::Stmt& stmt) {
    const auto* allocate = stmt.as<ir::Allocate>();
    if (!stmt.as<tile::SetLayout>() && (!allocate || allocate->buffer->scope == ir::Scope::Local)) return stmt;
    stmts.push_back(stmt);
    return ir::Stmt();
  });
  stmts.push_back(rest);
  launch.body = ir::seq(stmts);
  return launch;
}

}  // namespace tw::passes
