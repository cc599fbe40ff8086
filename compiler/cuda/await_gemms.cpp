#include <algorithm>
#include <deque>

#include <utility>
#include "compiler/cuda/gemm_plan.h"
#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/warpgroup_gemm.h"
#include "compiler/ir/probes.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"

namespace tw::cuda {
namespace {

using ir::Stmt;

/// Whether no gemm may run on through the statement. After a barrier, other threads count on its reads being over.
bool ends_all_gemms(const Stmt& stmt) {
  bool ends = false;
  for_each_stmt(stmt, [&](const Stmt& part) {
    const auto* evaluate = part.as<ir::Evaluate>();
    ends = ends || part.as<tile::Gemm>() || part.as<ir::Jump>() || part.as<ir::Trap>() || part.as<ir::Print>() ||
           (evaluate && evaluate->value->name == "tw_barrier");
  });
  return ends;
}

class Waiter : public ir::Mutator {
 public:
  Waiter(const ir::Launch& launch, const Context& context)
      : launch_(launch), context_(context), layouts_(passes::layouts_in(launch.body)) {}
  ir::Expr mutate(const ir::Expr& expr) override { return expr; }

  Stmt mutate(const Stmt& code) override {
    std::vector<Stmt> stmts;
    std::deque<Stmt> running;
    bool has_worked = false;  // Beside a gemm, since the last wait.
    const auto wait_for_first = [&](size_t count) {
      if (count == 0) return;
      const Span span = running.front().span();
      if (std::exchange(has_worked, false)) stmts.push_back(ir::call_statement("tw_keep_order", {}, span));
      stmts.push_back(wait_for_gemms(running.size() - count, span));
      for (; count > 0; --count, running.pop_front()) {
        stmts.push_back(pin_registers(*running.front().as<tile::Gemm>(), layouts_, span));
      }
    };
    for (const Stmt& stmt : statements_of(code)) {
      const bool starts = is_warpgroup_gemm(stmt, launch_.threads, context_, layouts_);
      wait_for_first(count_in_the_way(running, stmt, starts));
      const bool is_leaf = stmt.as<tile::Parallel>() || has_mark(stmt, kInFlightMark);
      stmts.push_back(is_leaf ? stmt : stmt.mutate_parts(*this));
      has_worked = has_worked || (!running.empty() && stmt.as<tile::Parallel>());
      if (starts) running.push_back(stmt);
    }
    wait_for_first(running.size());
    return ir::seq(stmts);
  }

 private:
  /// How many of the running gemms, from the oldest, must end before `next`.
  size_t count_in_the_way(const std::deque<Stmt>& running, const Stmt& next, bool is_gemm) const {
    size_t count = running.size();
    if (count == 0 || context_.knobs.overlap == 0 || (!is_gemm && ends_all_gemms(next))) return count;
    const tile::Effects effects = tile::effects_of(next);
    const auto is_in_the_way = [&](const tile::Gemm& gemm) {
      return is_gemm ? must_wait(*next.as<tile::Gemm>(), gemm)
                     : effects.touches(gemm.c.buffer) || effects.writes(gemm.a.buffer) || effects.writes(gemm.b.buffer);
    };
    while (count > 0 && !is_in_the_way(*running[count - 1].as<tile::Gemm>())) --count;
    return count;
  }

  const ir::Launch& launch_;
  const Context& context_;
  const passes::Layouts layouts_;
};

}  // namespace

ir::Launch await_gemms(ir::Launch launch, const Context& context) {
  if (has_warpgroups(context.target)) launch.body = Waiter(launch, context).mutate(launch.body);
  return launch;
}

}  // namespace tw::cuda
