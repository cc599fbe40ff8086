#include "compiler/passes/pipeline_schedule.h"

#include <algorithm>

#include <unordered_set>
#include "compiler/ir/probes.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/effects.h"

namespace tw::passes {
namespace {

/// The effects of a launch apart from one of its loops.
tile::Effects effects_around(const tile::Pipelined& loop, const ir::Launch& launch) {
  return tile::effects_of(rewrite_stmts(launch.body, [&](const ir::Stmt& stmt) {
    const auto* other = stmt.as<tile::Pipelined>();
    return other && other->var == loop.var ? ir::Stmt() : stmt;
  }));
}

/// Takes the producers out of a loop's body.
class ProducerFinder {
 public:
  explicit ProducerFinder(const ir::Stmt& body) : in_loop_(tile::effects_of(body)) {
    for_each_stmt(body, [&](const ir::Stmt& stmt) {
      if (const auto* let = stmt.as<ir::Let>()) bind(*let);
    });
  }

  /// What is left of `body`, which runs under `condition`. `outside` is all other code of the launch.
  ir::Stmt take_from(const ir::Stmt& body, const ir::Expr& condition, const tile::Effects& outside) {
    std::vector<ir::Stmt> stmts = statements_of(body);
    std::vector<tile::Effects> later(stmts.size() + 1);
    for (size_t n = stmts.size(); n-- > 0;) (later[n] = later[n + 1]).add(tile::effects_of(stmts[n]));
    tile::Effects earlier = outside;
    for (size_t n = 0; n < stmts.size(); ++n) {
      const ir::Stmt stmt = stmts[n];
      if (const auto* branch = stmt.as<ir::If>(); branch && is_fixed(branch->condition)) {
        tile::Effects others = earlier;
        others.add(later[n + 1]);
        stmts[n] = {take_from_arms(*branch, condition, others), stmt.span()};
      } else if (const ir::Buffer tile = tile::overwritten_by(stmt);
                 tile && !earlier.touches(tile) && !later[n + 1].writes(tile) && loads(stmt, tile)) {
        producers.push_back(guarded(condition, substitute(stmt, values_)));
        stmts[n] = {};
      }
      earlier.add(tile::effects_of(stmt));
    }
    return ir::seq(stmts);
  }

  std::vector<ir::Stmt> producers;

 private:
  ir::If take_from_arms(const ir::If& branch, const ir::Expr& condition, const tile::Effects& outside) {
    const auto take = [&](const ir::Stmt& arm, const ir::Expr& taken, const ir::Stmt& other_arm) {
      tile::Effects others = tile::effects_of(other_arm);
      others.add(outside);
      return take_from(arm, both(condition, substitute(taken, values_)), others);
    };
    const ir::Stmt then = take(branch.then, branch.condition, branch.otherwise);
    return {branch.condition, then, take(branch.otherwise, unary(ir::Op::Not, branch.condition), branch.then)};
  }

  /// A variable that could be worked out before the loop is written out in the producers.
  void bind(const ir::Let& let) {
    constexpr int kMostNodes = 200;
    int nodes = 0;
    const ir::Expr value = substitute(let.value, values_);
    if (is_fixed(let.value) && !contains(value, [&](const ir::Expr& /*part*/) { return ++nodes > kMostNodes; })) {
      values_[let.var.get()] = value;
    } else {
      unknown_.insert(let.var);
    }
  }

  bool is_fixed(const ir::Buffer& buffer) const {
    return buffer->scope != ir::Scope::Fragment && !in_loop_.writes(buffer);
  }
  bool is_unknown(const ir::Expr& part) const {
    return part->buffer ? !is_fixed(part->buffer) : unknown_.contains(part);
  }
  bool is_fixed(const ir::Expr& expr) const {
    return !contains(expr, [&](const ir::Expr& part) { return is_unknown(part); });
  }

  /// Whether it fills the tile from tensors, and all that it reads is known and final before the loop starts.
  bool loads(const ir::Stmt& stmt, const ir::Buffer& tile) const {
    const std::vector<ir::Buffer> read = tile::effects_of(stmt).read;
    bool fixed = std::ranges::all_of(read, [&](const ir::Buffer& buffer) { return is_fixed(buffer); });
    for_each_expr(stmt, [&](const ir::Expr& part) { fixed = fixed && !is_unknown(part); });
    for_each_stmt(stmt, [&](const ir::Stmt& part) { fixed = fixed && !part.as<ir::Print>() && !part.as<ir::Trap>(); });
    const auto* copy = stmt.as<tile::Copy>();
    return fixed && tile->scope == ir::Scope::Shared && !stmt.as<tile::Fill>() &&
           std::ranges::count(copy ? std::vector{copy->source.buffer} : read, ir::Scope::Global,
                              &ir::BufferNode::scope) > 0;
  }

  const tile::Effects in_loop_;
  ir::Substitution values_;
  std::unordered_set<ir::Expr, ir::ByIdentity> unknown_;
};

}  // namespace

ir::Buffer tile_of(const ir::Stmt& producer) { return tile::effects_of(producer).written.at(0); }

PipelineSchedule schedule_pipeline(const tile::Pipelined& loop, const ir::Launch& launch) {
  ProducerFinder finder(loop.body);
  const ir::Expr always = ir::int_constant(1, ir::kBool, loop.var->span);
  const ir::Stmt rest =
      jumps_out(loop.body) ? loop.body : finder.take_from(loop.body, always, effects_around(loop, launch));
  PipelineSchedule schedule{std::move(finder.producers), statements_of(rest)};
  schedule.stages =
      static_cast<int>(std::max<int64_t>(std::min<int64_t>(loop.stages, as_int(loop.extent).value_or(loop.stages)), 1));
  return schedule;
}

ir::Stmt pipeline_loop(const tile::Pipelined& loop, ir::Stmt body, const Context& context, const Span& span) {
  const int64_t asked = context.plain ? 1 : context.knobs.unroll;
  const auto factor = static_cast<int>(std::clamp<int64_t>(as_int(loop.extent).value_or(asked), 1, asked));
  return {ir::For{loop.var, loop.extent, std::move(body), ir::LoopMode::Unrolled, factor}, span};
}

}  // namespace tw::passes
