#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "compiler/cuda/bulk_copies.h"
#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/registers.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"

namespace tw::cuda {
namespace {

using ir::Expr;
using ir::Stmt;

/// Keeps the producer's code, and the control flow, names and scalars that it needs. It works from the end backwards.
class ProducerSlicer : ir::Visitor {
 public:
  Stmt slice(const Stmt& stmt) {
    if (const auto* sequence = stmt.as<ir::Seq>()) {
      std::vector<Stmt> stmts = sequence->stmts;
      for (auto part = stmts.rbegin(); part != stmts.rend(); ++part) *part = slice(*part);
      return ir::seq(stmts);
    }
    if (const auto* let = stmt.as<ir::Let>()) return needed_.contains(let->var.get()) ? keep(stmt) : Stmt();
    if (const auto* allocate = stmt.as<ir::Allocate>()) return needed_.contains(allocate->buffer.get()) ? stmt : Stmt();
    if (!holds_mark(stmt, kProducerMark)) return writes_needed_scalar(stmt) ? keep(stmt) : Stmt();
    if (const auto* branch = stmt.as<ir::If>()) {
      return keep({ir::If{branch->condition, slice(branch->then), slice(branch->otherwise)}, stmt.span()});
    }
    if (const auto* loop = stmt.as<ir::For>()) {
      ir::For sliced = *loop;
      sliced.body = slice(loop->body);
      return keep({std::move(sliced), stmt.span()});
    }
    return keep(stmt);
  }

 private:
  bool writes_needed_scalar(const Stmt& stmt) const {
    return std::ranges::any_of(tile::effects_of(stmt).written, [&](const ir::Buffer& buffer) {
      return buffer->scope == ir::Scope::Local && needed_.contains(buffer.get());
    });
  }
  Stmt keep(const Stmt& stmt) {
    Visitor::visit(stmt);
    return stmt;
  }
  using Visitor::visit;
  void visit(const Expr& expr) override {
    needed_.insert(expr.get());
    Visitor::visit(expr);
  }
  void visit_buffer(const ir::Buffer& buffer) override { needed_.insert(buffer.get()); }

  std::unordered_set<const void*> needed_;
};

/// The consumers' code, whose barriers leave the producers out.
Stmt consumer_code(const Stmt& work, int64_t threads) {
  return rewrite_exprs(without(work, {kProducerMark}), [&](const Expr& expr) {
    const bool is_barrier = expr->op == ir::Op::Call && expr->name == "tw_barrier";
    return is_barrier ? call(ir::kVoid, fmt::format("tw_barrier_among<{}>", threads), {}, expr->span) : expr;
  });
}

void split_roles(ir::Launch& launch, const Target& target) {
  std::vector<Stmt> stmts = statements_of(launch.body);
  const auto setup = std::ranges::find_if(stmts, [](const Stmt& stmt) { return has_mark(stmt, kSetupMark); });
  const Span span = setup->span();
  const Stmt work = ir::seq(std::vector(setup + 1, stmts.end()));
  const Stmt meeting = *setup;  // NOLINT(performance-unnecessary-copy-initialization): the list changes below
  stmts.erase(setup, stmts.end());

  const Expr& thread = launch.thread_var;
  const Expr elected =
      both(equals(thread / kWarpSize, launch.threads / kWarpSize), call(ir::kBool, "tw_elect", {}, span));
  // The maps load from memory while the barriers are made.
  for (const Expr& map : tensor_maps_in(work)) {
    stmts.push_back(guarded(equals(thread, launch.threads), ir::call_statement("tw_prefetch_map", {map}, span)));
  }
  Stmt producer = guarded(elected, duplicate(ProducerSlicer().slice(work)));
  Stmt consumer = consumer_code(work, launch.threads);
  const RegisterSplit split = split_registers(launch.threads, launch.resident, target);
  if (split.consumer > split.at_entry) {
    producer = ir::seq({ir::call_statement(fmt::format("tw_give_registers<{}>", split.producer), {}, span), producer});
    consumer = ir::seq({ir::call_statement(fmt::format("tw_take_registers<{}>", split.consumer), {}, span), consumer});
  }
  launch.body = ir::seq({ir::seq(stmts), meeting, {ir::If{less(thread, launch.threads), consumer, producer}, span}});
  launch.threads += kWarpgroupSize;
}

}  // namespace

ir::Launch specialize_warps(ir::Launch launch, const Context& context) {
  launch.body = without(launch.body, {kReserveMark});
  if (holds_mark(launch.body, kProducerMark)) split_roles(launch, context.target);
  launch.body = rewrite_stmts(launch.body, [](const Stmt& stmt) {
    const auto* node = stmt.as<ir::Marked>();
    return node ? node->body : stmt;
  });
  return launch;
}

}  // namespace tw::cuda
