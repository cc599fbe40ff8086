#include <fmt/core.h>

#include "compiler/ir/probes.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/passes.h"
#include "compiler/source/error.h"

namespace tw::passes {

ir::Launch lower_probes(ir::Launch launch, const Context& context) {
  bool has_probes = false;
  for_each_stmt(launch.body,
                [&](const ir::Stmt& stmt) { has_probes = has_probes || stmt.as<ir::Print>() || stmt.as<ir::Trap>(); });
  if (!has_probes) return launch;

  launch.body = rewrite_stmts(launch.body, [&](const ir::Stmt& stmt) -> ir::Stmt {
    const auto* print = stmt.as<ir::Print>();
    if (context.plain && (print || stmt.as<ir::Trap>())) return {};
    if (print == nullptr) return stmt;
    const bool has_threads = context.target.is_cuda();
    const ir::Expr thread = has_threads ? launch.thread_var : ir::index_constant(0, stmt.span());
    ir::Print line = with_origin(*print, launch.block_vars, thread);
    line.thread.reset();
    ir::Stmt lowered(std::move(line), stmt.span());
    if (!has_threads || !print->thread) return lowered;
    if (*print->thread >= launch.threads) {
      throw Error(stmt.span(), fmt::format("T.print is given to thread {}, and the block has {} threads",
                                           *print->thread, launch.threads));
    }
    return guarded(equals(thread, *print->thread), lowered);
  });
  return launch;
}

}  // namespace tw::passes
