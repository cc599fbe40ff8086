#include "compiler/passes/known_values.h"

#include <algorithm>

#include "compiler/ir/simplifier.h"
#include "compiler/tile/effects.h"

namespace tw::passes {
namespace {

using ir::Expr;
using ir::Interval;
using ir::Stmt;

constexpr int64_t kUnbounded = Interval::kUnbounded;

bool is_followed(const ir::Buffer& buffer) {
  return buffer->scope == ir::Scope::Local && buffer->type.is_index() && element_count(buffer) == 1;
}

Expr with_locals(const Expr& expr, const KnownValues::Locals& locals) {
  return rewrite_exprs(expr, [&](const Expr& part) {
    const auto found = part->op == ir::Op::Load ? locals.find(part->buffer) : locals.end();
    return found == locals.end() ? part : found->second;
  });
}

}  // namespace

Expr KnownValues::written_out(const Expr& expr) const { return with_locals(substitute(expr, variables_), locals); }

void KnownValues::follow(const Stmt& stmt) {
  if (const auto* let = stmt.as<ir::Let>()) {
    const Expr value = written_out(let->value);
    if (is_small_index(value)) variables_[let->var.get()] = value;
  } else if (const auto* store = stmt.as<ir::Store>(); store && is_followed(store->buffer)) {
    const Expr value = written_out(store->value);
    locals[store->buffer] = is_small_index(value) ? value : unknown(store->buffer, analyzer_.bounds(value));
  } else {
    widen(stmt);
  }
}

void KnownValues::widen(const Stmt& stmt) {
  for (const ir::Buffer& local : tile::effects_of(stmt).written) {
    if (!is_followed(local)) continue;
    const Interval now = locals.contains(local) ? analyzer_.bounds(locals.at(local)) : Interval{};
    const int64_t floor = std::min<int64_t>(now.low, 0);
    analyzer_.enter_all(stmt);
    Interval kept;
    for (const Interval guess : {now, Interval{floor, now.high}, Interval{now.low, kUnbounded},
                                 Interval{floor, kUnbounded}, Interval{-kUnbounded, now.high}}) {
      if (!keeps_within(stmt, local, guess)) continue;
      kept = guess;
      break;
    }
    locals[local] = unknown(local, kept);
  }
}

Expr KnownValues::unknown(const ir::Buffer& local, Interval range) {
  const int64_t most = local->type.bits == 32 ? INT32_MAX : kUnbounded / 2;
  Expr var = ir::variable(local->name, local->type, local->span);
  analyzer_.bind(var, Interval{std::max(range.low, -most - 1), std::min(range.high, most)});
  return var;
}

/// A counter is taken not to overflow.
bool KnownValues::keeps_within(const Stmt& stmt, const ir::Buffer& local, Interval range) {
  constexpr int64_t kFar = int64_t{1} << 24;
  const Interval tried{range.low == -kUnbounded ? std::min(range.high, -kFar) : range.low,
                       range.high == kUnbounded ? std::max(range.low, kFar) : range.high};
  const Locals before = {{local, unknown(local, tried)}};
  bool keeps = true;
  const Stmt others = rewrite_stmts(stmt, [&](const Stmt& part) {
    const auto* store = part.as<ir::Store>();
    if (store == nullptr || store->buffer != local) return part;
    const Interval after = analyzer_.bounds(with_locals(store->value, before));
    keeps = keeps && after.low >= range.low && after.high <= range.high;
    return Stmt();
  });
  return keeps && !tile::effects_of(others).writes(local);
}

}  // namespace tw::passes
