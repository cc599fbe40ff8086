#include "compiler/passes/vectorize.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler/ir/sizes.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/analyzer.h"
#include "compiler/tile/effects.h"

namespace tw::passes {
namespace {

using ir::Expr;
using ir::Op;
using ir::Stmt;

/// Whether evaluating `expr` is harmless in lanes that do not choose it.
bool is_harmless(const Expr& expr, const ir::Analyzer& analyzer) {
  return !contains(expr, [&](const Expr& part) {
    if (part->op == Op::Load) {
      const ir::Interval range = analyzer.bounds(part->args[0]);
      return std::ranges::any_of(part->buffer->shape, ir::follows_sizes) || range.low < 0 ||
             range.high >= element_count(part->buffer);
    }
    const bool divides =
        part->op == Op::Div || part->op == Op::Mod || part->op == Op::FloorDiv || part->op == Op::FloorMod;
    return divides && part->type.is_integer();
  });
}

/// Runs all iterations of one loop at once, statement by statement.
class Widener {
 public:
  Widener(Expr lane, int lanes, const VectorUnit& unit, ir::Analyzer& analyzer)
      : lane_(std::move(lane)), lanes_(lanes), unit_(unit), analyzer_(analyzer) {}

  /// Nothing if the iterations take different paths, or use one place each in turn.
  std::optional<Stmt> run(const Stmt& body) {
    effects_ = tile::effects_of(body);
    Stmt wide = widen(body);
    return failed_ ? std::nullopt : std::optional(std::move(wide));
  }

 private:
  Stmt widen(const Stmt& stmt) {
    analyzer_.enter(stmt);
    if (const auto* store = stmt.as<ir::Store>()) return widen_store(*store, stmt.span());
    if (const auto* let = stmt.as<ir::Let>()) return widen_let(*let, stmt);
    if (const auto* sequence = stmt.as<ir::Seq>()) {
      std::vector<Stmt> stmts = sequence->stmts;
      for (Stmt& part : stmts) part = widen(part);
      return ir::seq(stmts);
    }
    if (const auto* branch = stmt.as<ir::If>(); branch && !varies(branch->condition)) {
      return {ir::If{branch->condition, widen(branch->then), widen(branch->otherwise)}, stmt.span()};
    }
    if (const auto* loop = stmt.as<ir::For>(); loop && !varies(loop->extent)) {
      return {ir::For{loop->var, loop->extent, widen(loop->body), loop->mode, loop->unroll_factor}, stmt.span()};
    }
    if (stmt) failed_ = true;
    return stmt;
  }

  Stmt widen_store(const ir::Store& store, const Span& span) {
    const Expr& index = store.indices[0];
    // Lanes that update one place, as atomics may, must take turns.
    failed_ = failed_ || !varies(index) || (effects_.reads(store.buffer) && !differs_in_all_lanes(index));
    if (failed_) return {};
    if (const Expr start = run_start(store.buffer, index)) {
      return after_hoisted({Stmt(ir::Store{store.buffer, {start}, vector_of(store.value)}, span)});
    }
    std::vector<Stmt> stores;
    stores.reserve(lanes_);
    for (int lane = 0; lane < lanes_; ++lane) {
      stores.emplace_back(ir::Store{store.buffer, {lane_of(index, lane)}, lane_of(store.value, lane)}, span);
    }
    return after_hoisted(stores);
  }

  Stmt widen_let(const ir::Let& let, const Stmt& stmt) {
    if (!varies(let.value)) return stmt;
    failed_ = failed_ || let.var->type.is_bool();
    if (failed_) return {};
    const Expr value = vector_of(let.value);
    const Expr var = vectors_[let.var] = ir::variable(let.var->name, value->type, let.var->span);
    return after_hoisted({Stmt(ir::Let{var, value}, stmt.span())});
  }

  Stmt after_hoisted(const std::vector<Stmt>& stmts) {
    hoisted_vars_.clear();
    return ir::seq({ir::seq(std::exchange(hoisted_, {})), ir::seq(stmts)});
  }

  bool varies(const Expr& expr) const {
    return contains(
        expr, [&](const Expr& part) { return part == lane_ || (part->op == Op::Var && vectors_.contains(part)); });
  }

  bool differs_in_all_lanes(const Expr& index) const {
    return analyzer_.stride(index, lane_).value_or(0) != 0 && !varies(in_first_lane(index));
  }

  Expr in_first_lane(const Expr& index) const {
    return analyzer_.simplify(substitute(index, {{lane_.get(), ir::index_constant(0, index->span)}}));
  }

  /// Where the lanes' elements start, if they lie side by side and can be moved at once.
  Expr run_start(const ir::Buffer& buffer, const Expr& index) const {
    if (buffer->type.is_bool() || analyzer_.stride(index, lane_) != 1) return {};
    Expr start = in_first_lane(index);
    return !varies(start) && unit_.moves(buffer, lanes_, analyzer_.is_multiple(start, lanes_)) ? start : Expr();
  }

  /// Whether the unit itself makes this varying value as a vector.
  bool is_native(const Expr& expr) const {
    if (expr->type.is_bool() || expr->op == Op::Var) return false;
    if (expr->op == Op::Load) return static_cast<bool>(run_start(expr->buffer, expr->args[0]));
    if (expr->op != Op::Select) return unit_.computes(expr, lanes_);
    if (!varies(expr->args[0])) {
      return std::any_of(expr->args.begin() + 1, expr->args.end(),
                         [&](const Expr& arm) { return varies(arm) && is_native(arm); });
    }
    return is_comparison(expr->args[0]->op) && unit_.computes(expr, lanes_) && is_harmless(expr->args[1], analyzer_) &&
           is_harmless(expr->args[2], analyzer_);
  }

  Expr vector_of(const Expr& expr) {
    if (!varies(expr)) return broadcast(expr, lanes_);
    if (const auto found = vectors_.find(expr); found != vectors_.end()) return found->second;
    if (!is_native(expr)) {
      std::vector<Expr> lanes;
      lanes.reserve(lanes_);
      for (int lane = 0; lane < lanes_; ++lane) lanes.push_back(lane_of(expr, lane));
      return pack(std::move(lanes));
    }
    if (expr->op == Op::Load) return load(expr->buffer, {run_start(expr->buffer, expr->args[0])}, expr->span, lanes_);
    if (expr->op != Op::Select) return on_vectors(expr);

    const Expr condition = varies(expr->args[0]) ? on_vectors(expr->args[0]) : expr->args[0];
    ++conditional_depth_;
    const Expr then = vector_of(expr->args[1]);
    const Expr otherwise = vector_of(expr->args[2]);
    --conditional_depth_;
    return select(condition, then, otherwise, expr->span);
  }

  Expr on_vectors(const Expr& expr) {
    std::vector<Expr> args = expr->args;
    for (Expr& arg : args) arg = vector_of(arg);
    if (expr->op == Op::Call) return call(expr->type.with_lanes(lanes_), expr->name, std::move(args), expr->span);
    return with_args(expr, std::move(args));
  }

  Expr lane_of(const Expr& expr, int lane) {
    if (!varies(expr)) return expr;
    if (expr == lane_) return ir::int_constant(lane, expr->type, expr->span);
    if (const auto found = vectors_.find(expr); found != vectors_.end()) return extract(found->second, lane);
    if (conditional_depth_ == 0 && reads_memory(expr) && is_native(expr)) return extract(hoist(expr), lane);

    const int conditional = expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or ? 1 : 0;
    std::vector<Expr> args = expr->args;
    args[0] = lane_of(args[0], lane);
    conditional_depth_ += conditional;
    for (size_t n = 1; n < args.size(); ++n) args[n] = lane_of(args[n], lane);
    conditional_depth_ -= conditional;
    return with_args(expr, std::move(args));
  }

  /// A variable that holds `expr` as a vector, bound before the statement at hand.
  Expr hoist(const Expr& expr) {
    if (const auto found = hoisted_vars_.find(expr); found != hoisted_vars_.end()) return found->second;
    const Expr value = vector_of(expr);
    const Expr var = ir::variable("lanes", value->type, expr->span);
    hoisted_.emplace_back(ir::Let{var, value}, expr->span);
    return hoisted_vars_[expr] = var;
  }

  const Expr lane_;
  const int lanes_;
  const VectorUnit& unit_;
  ir::Analyzer& analyzer_;
  tile::Effects effects_;                                   ///< Of the loop's body.
  std::unordered_map<Expr, Expr, ir::ByIdentity> vectors_;  ///< For each varying variable, its vector.
  std::unordered_map<Expr, Expr, ir::ByIdentity> hoisted_vars_;
  std::vector<Stmt> hoisted_;
  int conditional_depth_ = 0;  ///< What is evaluated only under a condition must not be hoisted.
  bool failed_ = false;
};

class Vectorizer : public ir::AnalyzingMutator {
 public:
  Vectorizer(ir::Analyzer& analyzer, const VectorUnit& unit) : AnalyzingMutator(analyzer), unit_(unit) {}
  Expr mutate(const Expr& expr) override { return expr; }

  Stmt mutate(const Stmt& stmt) override {
    const auto* original = stmt.as<ir::For>();
    Stmt inner = AnalyzingMutator::mutate(stmt);
    if (original == nullptr || original->mode != ir::LoopMode::Vectorized) return inner;

    const ir::For& loop = *inner.as<ir::For>();
    Stmt scalar(ir::For{loop.var, loop.extent, loop.body, unit_.scalar_mode()}, stmt.span());
    const int64_t lanes = as_int(loop.extent).value_or(0);
    bool holds_vectors = false;
    for_each_expr(loop.body, [&](const Expr& expr) { holds_vectors = holds_vectors || expr->type.is_vector(); });
    if (holds_vectors || lanes < 2 || lanes > kMaxLanes || !std::has_single_bit<uint64_t>(lanes)) return scalar;

    Expr interior = ir::int_constant(1, ir::kBool, stmt.span());
    const Stmt body = unit_.specializes_interior() ? without_checks(loop, interior) : loop.body;
    const auto wide = Widener(loop.var, static_cast<int>(lanes), unit_, analyzer).run(body);
    if (!wide) return scalar;
    return is_int(interior, 1) ? *wide : Stmt(ir::If{interior, *wide, duplicate(scalar)}, stmt.span());
  }

 private:
  static constexpr int64_t kMaxLanes = 16;

  /// Whether it is a choice that guards no access, which vectors can make lane by lane.
  bool is_mask(const Expr& expr) const {
    return expr->op == Op::Select && expr->type.bits == 32 && is_harmless(expr, analyzer) &&
           !contains(expr, [](const Expr& part) { return part->buffer && part->buffer->scope == ir::Scope::Global; });
  }

  /// The choice as a nest in which no condition joins others. Adds those conditions to `tests`.
  static Expr by_single_tests(const Expr& condition, const Expr& then, const Expr& otherwise,
                              std::vector<Expr>& tests) {
    constexpr size_t kMostTests = 8;
    const std::vector<Expr>& parts = condition->args;
    if (condition->op == Op::And && tests.size() < kMostTests) {
      return by_single_tests(parts[0], by_single_tests(parts[1], then, otherwise, tests), otherwise, tests);
    }
    if (condition->op == Op::Or && tests.size() < kMostTests) {
      return by_single_tests(parts[0], then, by_single_tests(parts[1], then, otherwise, tests), tests);
    }
    return select(tests.emplace_back(condition), then, otherwise);
  }

  /// The loop's body where every check that is linear in the lane holds. Adds to `interior` when that is.
  Stmt without_checks(const ir::For& loop, Expr& interior) const {
    std::vector<Expr> masks;
    const Stmt body = rewrite_exprs(loop.body, [&](const Expr& expr) {
      return is_mask(expr) ? by_single_tests(expr->args[0], expr->args[1], expr->args[2], masks) : expr;
    });
    return rewrite_exprs(body, [&](const Expr& expr) {
      if (std::ranges::count(masks, expr) > 0) return expr;
      if ((expr->op != Op::Lt && expr->op != Op::Le) || !expr->args[0]->type.is_index()) return expr;
      const int64_t slope = analyzer.stride(expr->args[0] - expr->args[1], loop.var).value_or(0);
      if (slope == 0 || reads_memory(expr) || uses_variable_of(expr, loop.body)) return expr;
      const Expr worst_lane = slope > 0 ? loop.extent - 1 : ir::index_constant(0, expr->span);
      interior = both(interior, substitute(expr, {{loop.var.get(), worst_lane}}));
      return ir::int_constant(1, ir::kBool, expr->span);
    });
  }

  const VectorUnit& unit_;
};

}  // namespace

ir::Launch vectorize(ir::Launch launch, const VectorUnit& unit) {
  tile::Analyzer analyzer(launch);
  launch.body = Vectorizer(analyzer, unit).mutate(launch.body);
  return launch;
}

}  // namespace tw::passes
