#include <fmt/core.h>

#include <algorithm>

#include "compiler/cuda/gemm_plan.h"
#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/ir/traverse.h"

namespace tw::cuda {

using ir::Stmt;

ir::Launch take_turns(ir::Launch launch, const Context& context) {
  const int64_t groups = launch.threads / kWarpgroupSize;
  if (context.knobs.overlap < 2 || groups < 2 || !holds_mark(launch.body, kProducerMark)) return launch;
  const passes::Layouts layouts = passes::layouts_in(launch.body);
  const Span& span = launch.thread_var->span;
  const Stmt take = ir::call_statement("tw_take_turn", {}, span);
  const Stmt pass = ir::call_statement(fmt::format("tw_pass_turn<{}>", groups), {}, span);
  const auto is_gemm = [&](const Stmt& stmt) { return is_warpgroup_gemm(stmt, launch.threads, context, layouts); };
  // A barrier within a turn would wait for the warpgroups that wait for the turn.
  const auto fits_in_turn = [&](const Stmt& stmt) {
    return is_gemm(stmt) || stmt.as<ir::Let>() || has_mark(stmt, kSignalMark);
  };

  const Stmt body = rewrite_stmts(launch.body, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<ir::For>();
    if (loop == nullptr || !holds_mark(loop->body, kSignalMark)) return stmt;
    std::vector<Stmt> stmts = statements_of(loop->body);
    if (std::ranges::count_if(stmts, is_gemm) < 2) return stmt;
    const auto first = std::ranges::find_if(stmts, is_gemm);
    const auto end = std::find_if(stmts.rbegin(), stmts.rend(), is_gemm).base();
    if (!std::all_of(first, end, fits_in_turn) || std::none_of(end, stmts.end(), tile::is_collective)) return stmt;
    *first = ir::seq({take, *first});
    end[-1] = ir::seq({end[-1], pass});
    ir::For taking = *loop;
    taking.body = ir::seq(stmts);
    return Stmt(std::move(taking), stmt.span());
  });
  if (body == launch.body) return launch;

  // The last warpgroup gives the first its first turn, and the first takes the one that is left over.
  std::vector<Stmt> stmts = statements_of(body);
  Stmt& setup = *std::ranges::find_if(stmts, [](const Stmt& stmt) { return has_mark(stmt, kSetupMark); });
  setup = ir::seq({setup, guarded(equals(launch.thread_var / kWarpgroupSize, groups - 1), pass)});
  launch.body = ir::seq({ir::seq(stmts), guarded(less(launch.thread_var, kWarpgroupSize), take)});
  return launch;
}

}  // namespace tw::cuda
