#include <algorithm>
#include <utility>

#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"

namespace tw::cuda {
namespace {

using ir::Stmt;
using tile::Effects;

Stmt barrier(const Span& span) { return ir::call_statement("tw_barrier", {}, span); }

bool is_barrier(const Stmt& stmt) {
  return stmt.as<ir::Evaluate>() && stmt.as<ir::Evaluate>()->value->name == "tw_barrier";
}

/// Less the code whose accesses are ordered by other means.
Stmt visible_part(const Stmt& stmt) {
  return without(stmt, {kProducerMark, kSignalMark, kOwnBuffersMark, kSetupMark, kFinishMark});
}

/// Walks a block's code in order, and keeps the accesses made since the last barrier. Outside Parallel loops all
/// threads take the same path, so a barrier may stand anywhere there.
class Placer {
 public:
  explicit Placer(const Stmt& body) {
    for_each_stmt(body, [&](const Stmt& stmt) {
      const auto* allocate = stmt.as<ir::Allocate>();
      if (allocate && allocate->offset) offsets_[allocate->buffer] = *allocate->offset;
    });
  }

  Stmt place(const Stmt& stmt) {
    if (!stmt) return stmt;
    const Span& span = stmt.span();
    if (const auto* sequence = stmt.as<ir::Seq>()) {
      std::vector<Stmt> stmts = sequence->stmts;
      for (Stmt& part : stmts) part = place(part);
      return ir::seq(stmts);
    }
    if (const auto* branch = stmt.as<ir::If>()) return place_in_branch(*branch, span);
    if (const auto* counted = stmt.as<ir::For>()) {
      const Stmt first = ir::seq({before(tile::effects_of(counted->extent), span), ahead_of_loop(counted->body, span)});
      ir::For loop = *counted;
      loop.body = place_in_loop(loop.body);
      return ir::seq({first, {std::move(loop), span}});
    }
    if (const auto* loop = stmt.as<ir::While>()) {
      // The test moves into the body, where a barrier can stand before it.
      const Stmt leave = guarded(unary(ir::Op::Not, loop->condition), {ir::Jump{}, span});
      return {ir::While{ir::int_constant(1, ir::kBool, span), place_in_loop(ir::seq({leave, loop->body}))}, span};
    }
    if (has_mark(stmt, kEachTileMark)) return marked(kEachTileMark, place_in_loop(stmt.as<ir::Marked>()->body), span);
    if (has_mark(stmt, kOwnBuffersMark)) {
      // Its buffers may still take the place of others.
      const bool waits = races_with(tile::effects_of(stmt));
      if (waits) pending_ = {};
      return ir::seq({waits ? barrier(span) : Stmt(), stmt});
    }
    if (has_mark(stmt, kAheadMark) || (stmt.as<ir::Marked>() && !visible_part(stmt))) return stmt;
    if (is_barrier(stmt)) pending_ = {};
    return ir::seq({before(tile::effects_of(stmt), span), stmt});
  }

 private:
  Stmt place_in_branch(const ir::If& branch, const Span& span) {
    const Stmt first = before(tile::effects_of(branch.condition), span);
    const Effects at_entry = pending_;
    const Stmt then = place(branch.then);
    const Effects after_then = std::exchange(pending_, at_entry);
    const Stmt otherwise = place(branch.otherwise);
    pending_.add(after_then);
    return ir::seq({first, {ir::If{branch.condition, then, otherwise}, span}});
  }

  /// One barrier before a loop serves for what was written earlier, unless each iteration has one anyway.
  Stmt ahead_of_loop(const Stmt& body, const Span& span) {
    const Effects own = tile::effects_of(visible_part(body));
    if (std::ranges::any_of(statements_of(body), is_barrier) || meet(own.written, own.touched()) || !races_with(own))
      return {};
    pending_ = {};
    return barrier(span);
  }

  /// Any access of the body may be pending when an iteration starts, and when the loop ends.
  Stmt place_in_loop(const Stmt& body) {
    pending_.add(tile::effects_of(visible_part(body)));
    const Effects at_entry = pending_;
    Stmt result = place(body);
    pending_ = at_entry;
    return result;
  }

  /// The barrier that these accesses need, if any.
  Stmt before(const Effects& next, const Span& span) {
    const bool races = races_with(next);
    if (races) pending_ = {};
    pending_.add(next);
    return races ? barrier(span) : Stmt();
  }

  bool races_with(const Effects& next) const {
    return meet(pending_.written, next.touched()) || meet(pending_.read, next.written);
  }

  bool meet(const std::vector<ir::Buffer>& some, const std::vector<ir::Buffer>& others) const {
    return std::ranges::any_of(some, [&](const ir::Buffer& a) {
      return std::ranges::any_of(others, [&](const ir::Buffer& b) { return overlap(a, b); });
    });
  }

  bool overlap(const ir::Buffer& a, const ir::Buffer& b) const {
    if (a->scope != ir::Scope::Shared || b->scope != ir::Scope::Shared) return a == b && a->scope == ir::Scope::Global;
    return offsets_.at(a) < offsets_.at(b) + byte_size(b) && offsets_.at(b) < offsets_.at(a) + byte_size(a);
  }

  std::unordered_map<ir::Buffer, int64_t> offsets_;
  Effects pending_;
};

}  // namespace

ir::Launch place_barriers(ir::Launch launch, const Context& /*context*/) {
  launch.body = Placer(launch.body).place(launch.body);
  return launch;
}

}  // namespace tw::cuda
