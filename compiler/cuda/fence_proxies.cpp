#include <algorithm>

#include "compiler/cuda/gemm_plan.h"
#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/warpgroup_gemm.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"

namespace tw::cuda {
namespace {

using ir::Stmt;

bool calls(const Stmt& stmt, std::string_view function) {
  const auto* evaluate = stmt.as<ir::Evaluate>();
  return evaluate != nullptr && evaluate->value->name.starts_with(function);
}

bool is_async_copy(const Stmt& stmt) { return has_mark(stmt, kAsyncMark) || has_mark(stmt, kAheadMark); }

const Stmt* loop_body(const Stmt& stmt) {
  if (const auto* loop = stmt.as<ir::For>()) return &loop->body;
  if (const auto* loop = stmt.as<ir::While>()) return &loop->body;
  return has_mark(stmt, kEachTileMark) ? &stmt.as<ir::Marked>()->body : nullptr;
}

/// Code is `unfenced` where a thread may have written a wgmma's operand since its last fence.
class Fencer : ir::Mutator {
 public:
  Fencer(const ir::Launch& launch, const Context& context) {
    const passes::Layouts layouts = passes::layouts_in(launch.body);
    for_each_stmt(launch.body, [&](const Stmt& stmt) {
      if (!is_warpgroup_gemm(stmt, launch.threads, context, layouts)) return;
      operands_.insert(operands_.end(), {stmt.as<tile::Gemm>()->a.buffer, stmt.as<tile::Gemm>()->b.buffer});
    });
    std::erase_if(operands_, [](const ir::Buffer& operand) { return !is_in_memory(operand); });
    for_each_stmt(launch.body,
                  [&](const Stmt& stmt) { copies_operands_ |= is_async_copy(stmt) && writes_operand(stmt); });
  }

  Stmt run(const Stmt& body) { return operands_.empty() ? body : mutate(body); }

 private:
  bool writes_operand(const Stmt& stmt) const {
    const tile::Effects effects = tile::effects_of(stmt);
    return std::ranges::any_of(operands_, [&](const ir::Buffer& operand) { return effects.writes(operand); });
  }

  bool is_unfenced_after(const Stmt& stmt, bool unfenced) const {
    if (const auto* sequence = stmt.as<ir::Seq>()) {
      for (const Stmt& part : sequence->stmts) unfenced = is_unfenced_after(part, unfenced);
      return unfenced;
    }
    if (const auto* branch = stmt.as<ir::If>()) {
      return is_unfenced_after(branch->then, unfenced) || is_unfenced_after(branch->otherwise, unfenced);
    }
    if (const Stmt* body = loop_body(stmt)) return unfenced || is_unfenced_after(*body, false) || may_jump(*body);
    if (calls(stmt, "tw_barrier")) return false;
    // A cp.async writes at its wait. The other marks are on TMA's work, and on buffers that no wgmma reads.
    if (calls(stmt, "tw_cp_async_wait")) return unfenced || copies_operands_;
    return unfenced || (stmt && !stmt.as<ir::Marked>() && writes_operand(stmt));
  }

  static bool may_jump(const Stmt& body) {
    bool found = false;
    for_each_stmt(body, [&](const Stmt& stmt) { found |= stmt.as<ir::Jump>() != nullptr; });
    return found;
  }

  ir::Expr mutate(const ir::Expr& expr) override { return expr; }

  Stmt mutate(const Stmt& stmt) override {
    const bool before = unfenced_;
    const bool after = is_unfenced_after(stmt, before);
    Stmt result = stmt;
    if (calls(stmt, "tw_barrier") && before) {
      result = ir::seq({proxy_fence(stmt.span()), stmt});
    } else if (const auto* branch = stmt.as<ir::If>()) {
      const Stmt then = mutate(branch->then);
      unfenced_ = before;
      result = {ir::If{branch->condition, then, mutate(branch->otherwise)}, stmt.span()};
    } else if (loop_body(stmt) != nullptr || stmt.as<ir::Seq>()) {
      if (loop_body(stmt) != nullptr) unfenced_ = after;
      result = stmt.mutate_parts(*this);
    }
    unfenced_ = after;
    return result;
  }

  std::vector<ir::Buffer> operands_;
  bool copies_operands_ = false;
  bool unfenced_ = false;
};

}  // namespace

ir::Launch fence_proxies(ir::Launch launch, const Context& context) {
  if (has_warpgroups(context.target)) launch.body = Fencer(launch, context).run(launch.body);
  return launch;
}

}  // namespace tw::cuda
