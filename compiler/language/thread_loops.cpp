#include "compiler/language/thread_loops.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "compiler/ir/traverse.h"
#include "compiler/language/thread_variation.h"
#include "compiler/source/error.h"
#include "compiler/tile/effects.h"
#include "compiler/tile/elementwise.h"
#include "compiler/tile/ssa.h"

namespace tw::language {
namespace {

using ir::Expr;
using ir::Scope;
using ir::Stmt;

Stmt find_stmt(const Stmt& stmt, const std::function<bool(const Stmt&)>& test) {
  Stmt found;
  for_each_stmt(stmt, [&](const Stmt& part) { found = !found && test(part) ? part : found; });
  return found;
}

bool is_local(const ir::Buffer& buffer) { return buffer->scope == Scope::Local; }

/// The threads that run some code, and what each must work out again to get there.
struct Team {
  struct Axis {
    std::string_view index;
    Expr var;
    int64_t extent;
  };

  std::vector<Axis> axes;  ///< x last, so that its threads are neighbours.
  std::vector<Stmt> path;  ///< Lets that read no memory, and Ifs with no arms that stand for conditions.

  Team under(const Expr& condition) const {
    Team inner = *this;
    inner.path.emplace_back(ir::If{condition}, condition->span);
    return inner;
  }

  /// A value for the whole block, which is worked out even if no thread gets here. Then it must not fault.
  Expr outside_conditions(const Expr& value) const {
    if (std::ranges::none_of(path, &Stmt::as<ir::If>)) return value;
    return rewrite_exprs(value, [](const Expr& part) {
      const Expr one = constant(1, part->type, part->span);
      if (part->op == ir::Op::Load && part->buffer->scope != Scope::Global)
        return select(in_bounds(part->buffer, part->args), part, one);
      if (part->op < ir::Op::Div || part->op > ir::Op::FloorMod || !part->type.is_integer()) return part;
      const Expr& divisor = part->args[1];
      return with_args(part, {part->args[0],
                              select(binary(ir::Op::Eq, divisor, constant(0, part->type, part->span)), one, divisor)});
    });
  }

  /// The condition that picks the first thread to get here, which is false if none does. Null if that is not static.
  Expr first_thread(const Span& span) const {
    constexpr int64_t kMostThreads = 1024;
    int64_t count = 1;
    for (const Axis& axis : axes) count = std::min(count * axis.extent, kMostThreads + 1);
    for (int64_t thread = 0; thread < count; ++thread) {
      ir::Substitution values;
      Expr is_this = ir::int_constant(1, ir::kBool, span);
      int64_t rest = thread;
      for (auto axis = axes.rbegin(); axis != axes.rend(); rest /= axis++->extent) {
        values[axis->var.get()] = ir::index_constant(rest % axis->extent, span);
        is_this = both(is_this, equals(axis->var, rest % axis->extent));
      }
      const Expr arrives = reaches(std::move(values), span);
      if (!as_int(arrives) || thread == kMostThreads) return {};
      if (is_int(arrives, 1)) return is_this;
    }
    return ir::int_constant(0, ir::kBool, span);
  }

  Expr reaches(ir::Substitution values, const Span& span) const {
    Expr all = ir::int_constant(1, ir::kBool, span);
    for (const Stmt& step : path) {
      if (const auto* branch = step.as<ir::If>()) {
        all = both(all, substitute(branch->condition, values));
      } else if (const Expr value = substitute(step.as<ir::Let>()->value, values); value->args.empty()) {
        values[step.as<ir::Let>()->var.get()] = value;
      }
    }
    return all;
  }
};

/// Statements that need no meeting among them, or one statement that holds a meeting.
struct Stretch {
  std::vector<Stmt> stmts;
  bool meets = false;
};

/// A copy or fill that touches a local buffer is one thread's work, and becomes plain loops.
Stmt for_one_thread(const Stmt& stmt) {
  const auto* copy = stmt.as<tile::Copy>();
  const auto* fill = stmt.as<tile::Fill>();
  if (fill && is_local(fill->destination.buffer)) return fill_loop(fill->destination, fill->value, stmt.span());
  if (!copy || (!is_local(copy->source.buffer) && !is_local(copy->destination.buffer))) return stmt;
  return tile::in_series(copy_loop(*copy, stmt.span()), ir::LoopMode::Unrolled);
}

class Splitter {
 public:
  /// `loop` allocates no tile.
  explicit Splitter(const Stmt& loop) : loop_(loop), variation_(loop) {}

  Stmt run() {
    for_each_stmt(loop_, [&](const Stmt& stmt) {
      if (!bound_index(stmt).empty()) check_locals(stmt);
    });
    return split_thread_loop({}, loop_);
  }

 private:
  /// What it writes and does not allocate.
  static std::vector<ir::Buffer> outer_writes(const Stmt& stmt) {
    std::vector<ir::Buffer> outer = tile::effects_of(stmt).written;
    for_each_stmt(stmt, [&](const Stmt& part) {
      if (const auto* allocate = part.as<ir::Allocate>()) std::erase(outer, allocate->buffer);
    });
    return outer;
  }

  bool writes_outer_local(const Stmt& stmt) const {
    return std::ranges::any_of(
        outer_writes(stmt), [&](const ir::Buffer& buffer) { return is_local(buffer) || carriers_.contains(buffer); });
  }

  void check_locals(const Stmt& loop) const {
    for (const ir::Buffer& buffer : outer_writes(loop)) {
      if (!is_local(buffer) || variation_.is_common(buffer)) continue;
      throw Error(loop.span(), fmt::format("this loop's threads write '{}', which is local outside it", buffer->name),
                  "allocate it inside the loop");
    }
  }

  bool varies(const Expr& expr) const {
    return variation_.varies(expr) ||
           contains(expr, [&](const Expr& part) { return carriers_.contains(part->buffer); });
  }

  /// Whether it makes or sets a local buffer that the block keeps as one.
  bool is_common(const Stmt& stmt) const {
    if (const auto* allocate = stmt.as<ir::Allocate>()) return variation_.is_common(allocate->buffer);
    return stmt.as<ir::Store>() && variation_.is_common(stmt.as<ir::Store>()->buffer);
  }

  /// Whether it binds a value for the whole block, which can only be read once `before` has run in every thread.
  bool waits_for(const Stmt& stmt, const tile::Effects& before) const {
    const auto* let = stmt.as<ir::Let>();
    return let && !varies(let->var) &&
           contains(let->value, [&](const Expr& part) { return part->buffer && before.writes(part->buffer); });
  }

  /// Whether one thread may use in a tile what another writes.
  bool exchanges(const std::vector<ir::Buffer>& written, const std::vector<ir::Buffer>& used) const {
    return std::ranges::any_of(written, [&](const ir::Buffer& buffer) {
      return buffer->scope != Scope::Global && !is_local(buffer) && !carriers_.contains(buffer) &&
             std::ranges::count(used, buffer) > 0;
    });
  }

  /// Whether two of its stores, at indices that differ, may take one place in a tile.
  bool stores_twice(const Stmt& stmt) const {
    std::unordered_map<ir::Buffer, std::vector<Expr>> places;
    return static_cast<bool>(find_stmt(stmt, [&](const Stmt& part) {
      const auto* store = part.as<ir::Store>();
      if (store == nullptr || !exchanges({store->buffer}, {store->buffer})) return false;
      const std::vector<Expr>& first = places.try_emplace(store->buffer, store->indices).first->second;
      return !std::ranges::equal(first, store->indices, [](const Expr& a, const Expr& b) { return equal(a, b); });
    }));
  }

  /// Whether some threads may take a `break` or `continue` of this loop body that others do not.
  bool jumps_apart(const Stmt& body) const {
    return std::ranges::any_of(statements_of(body), [&](const Stmt& stmt) {
      const auto* branch = stmt.as<ir::If>();
      return branch && jumps_out(stmt) &&
             (varies(branch->condition) || jumps_apart(branch->then) || jumps_apart(branch->otherwise));
    });
  }

  /// Whether it updates an element that is the same for all threads. They read before any writes, so it counts once.
  bool is_block_update(const Stmt& stmt) const {
    const auto* store = stmt.as<ir::Store>();
    return store && !is_local(store->buffer) && !carriers_.contains(store->buffer) &&
           std::ranges::none_of(store->indices, [&](const Expr& index) { return varies(index); }) &&
           (store->buffer->scope == Scope::Fragment || tile::effects_of(store->value).reads(store->buffer));
  }

  /// Whether it is a loop whose trips differ among the threads.
  bool diverges(const Stmt& stmt) const {
    if (const auto* loop = stmt.as<ir::For>()) return varies(loop->extent) || jumps_apart(loop->body);
    if (const auto* loop = stmt.as<tile::Pipelined>()) return varies(loop->extent) || jumps_apart(loop->body);
    const auto* loop = stmt.as<ir::While>();
    return loop != nullptr && (varies(loop->condition) || jumps_apart(loop->body));
  }

  bool holds_meeting(const Stmt& stmt) const {
    const auto must_meet = [&](const Stmt& part) { return is_barrier(part) || is_collective(part) || is_common(part); };
    if (const Stmt meeting = find_stmt(stmt, must_meet)) {
      if (!diverges(stmt)) return true;
      throw Error(
          meeting.span(), "all threads must reach this together, but a loop around it may part them",
          "give that loop bounds that are the same in every thread, and no break or continue that only some take");
    }
    if (diverges(stmt)) return false;
    if (jumps_out(stmt) || find_stmt(stmt, [&](const Stmt& part) { return is_block_update(part); })) return true;
    if (find_stmt(stmt, [](const Stmt& part) { return !bound_index(part).empty(); })) return true;
    if (!stmt.as<ir::If>() && !stmt.as<ir::For>() && !stmt.as<ir::While>() && !stmt.as<tile::Pipelined>()) return false;
    const tile::Effects effects = tile::effects_of(stmt);
    return exchanges(effects.written, effects.read) || stores_twice(stmt);
  }

  std::vector<Stretch> stretches_of(const Stmt& body) const {
    std::vector<Stretch> stretches;
    tile::Effects so_far;
    for (const Stmt& stmt : statements_of(body)) {
      const tile::Effects effects = tile::effects_of(stmt);
      const bool meets = holds_meeting(stmt);
      if (meets || stretches.empty() || stretches.back().meets || exchanges(so_far.written, effects.touched()) ||
          exchanges(effects.written, so_far.read) || waits_for(stmt, so_far)) {
        stretches.push_back({{}, meets});
        so_far = {};
      }
      stretches.back().stmts.push_back(stmt);
      so_far.add(effects);
    }
    return stretches;
  }

  /// One Parallel loop. Thread loops and pipelines that are still inside become plain loops.
  static Stmt in_parallel(const Team& team, const Stmt& code) {
    if (!code) return {};
    tile::Parallel parallel{.body = rewrite_stmts(code, [](const Stmt& stmt) {
                              const auto* loop = stmt.as<tile::Pipelined>();
                              if (loop) return Stmt(ir::For{loop->var, loop->extent, loop->body}, stmt.span());
                              return bound_index(stmt).empty() ? stmt : Stmt(bound_loop(stmt), stmt.span());
                            })};
    parallel.is_bound = true;
    for (auto step = team.path.rbegin(); step != team.path.rend(); ++step) {
      const auto* branch = step->as<ir::If>();
      parallel.body = branch ? guarded(branch->condition, parallel.body) : ir::seq({*step, parallel.body});
    }
    for (const Team::Axis& axis : team.axes) {
      parallel.vars.push_back(axis.var);
      parallel.extents.push_back(axis.extent);
    }
    return {std::move(parallel), code.span()};
  }

  /// Allocates a tile that holds an array of that shape for each thread, and returns the thread's place in it.
  ir::Access carrier(const Team& team, const std::string& name, ir::Type type, std::vector<int64_t> shape,
                     const Span& span, std::vector<Stmt>& out) {
    ir::Access place;
    for (const Team::Axis& axis : team.axes) {
      shape.insert(shape.begin() + std::ssize(place.indices), axis.extent);
      place.indices.push_back(axis.var);
    }
    place.buffer = *carriers_.insert(ir::make_buffer(name, type, shape, Scope::Fragment, span)).first;
    out.emplace_back(ir::Allocate{place.buffer}, span);
    return place;
  }

  /// `stmt` on the carriers that stand for variables and local buffers.
  Stmt redirected(const Stmt& stmt) const {
    return rewrite_accesses(substitute(stmt, carried_values_), [&](ir::Access access) {
      const auto found = carried_locals_.find(access.buffer);
      if (found == carried_locals_.end()) return access;
      ir::Access place = found->second;
      if (element_count(access.buffer) > 1)
        place.indices.insert(place.indices.end(), access.indices.begin(), access.indices.end());
      return place;
    });
  }

  /// A stretch with no meeting. What it binds is kept for `later`, the stretches that follow.
  void add_stretch(Team& team, const std::vector<Stmt>& stmts, const Stmt& later, std::vector<Stmt>& out) {
    const tile::Effects later_effects = tile::effects_of(later);
    Team next = team;
    std::vector<Stmt> code;
    for (const Stmt& original : stmts) {
      const Stmt stmt = redirected(original);
      const auto* let = later ? stmt.as<ir::Let>() : nullptr;
      const auto* allocate = stmt.as<ir::Allocate>();
      if (allocate && later_effects.touches(allocate->buffer)) {
        const ir::Buffer& local = allocate->buffer;
        const auto shape = element_count(local) > 1 ? static_shape(local) : std::vector<int64_t>();
        carried_locals_[local] = carrier(team, local->name, local->type, shape, stmt.span(), out);
      } else if (!let) {
        code.push_back(stmt);
      } else if (!varies(let->var)) {
        out.emplace_back(ir::Let{let->var, team.outside_conditions(let->value)}, stmt.span());
      } else if (!reads_memory(let->value)) {
        code.push_back(stmt);
        next.path.push_back(stmt);
      } else {
        const auto [buffer, indices] = carrier(team, let->var->name, let->var->type, {}, stmt.span(), out);
        code.emplace_back(ir::Store{buffer, indices, let->value}, stmt.span());
        carried_values_[let->var.get()] = load(buffer, indices, stmt.span());
      }
    }
    if (!std::ranges::all_of(code, &Stmt::as<ir::Let>)) out.push_back(in_parallel(team, ir::seq(code)));
    team = std::move(next);
  }

  Stmt split(Team team, const Stmt& body) {
    const std::vector<Stretch> stretches = stretches_of(body);
    const std::vector<Stmt> stmts = statements_of(body);
    std::vector<Stmt> out;
    auto later = stmts.begin();
    for (const Stretch& stretch : stretches) {
      later += std::ssize(stretch.stmts);
      if (stretch.meets) {
        out.push_back(split_meeting(team, redirected(stretch.stmts[0])));
      } else {
        add_stretch(team, stretch.stmts, ir::seq({later, stmts.end()}), out);
      }
    }
    return ir::seq(out);
  }

  Stmt split_thread_loop(Team team, const Stmt& stmt) {
    const std::string_view index = bound_index(stmt);
    const ir::For& loop = bound_loop(stmt);
    const auto place = std::ranges::lower_bound(team.axes, index, std::greater(), &Team::Axis::index);
    if (place == team.axes.end() || place->index != index) {
      team.axes.insert(place, {index, loop.var, loop.extent->int_value});
      return split(std::move(team), loop.body);
    }
    if (loop.extent->int_value > place->extent) {
      throw Error(stmt.span(), fmt::format("this loop over {} is longer than the one around it", index));
    }
    team.path.emplace_back(ir::Let{loop.var, place->var}, stmt.span());
    return split(team.under(less(loop.var, loop.extent)), loop.body);
  }

  Stmt split_branch(const Team& team, const ir::If& branch, const Span& span) {
    if (!varies(branch.condition)) {
      return {
          ir::If{team.outside_conditions(branch.condition), split(team, branch.then), split(team, branch.otherwise)},
          span};
    }
    std::vector<Stmt> out;
    Expr condition = branch.condition;
    if (reads_memory(condition)) {
      const auto [buffer, indices] = carrier(team, "condition", ir::kBool, {}, span, out);
      out.push_back(in_parallel(team, {ir::Store{buffer, indices, condition}, span}));
      condition = load(buffer, indices, span);
    }
    out.push_back(split(team.under(condition), branch.then));
    out.push_back(split(team.under(unary(ir::Op::Not, condition)), branch.otherwise));
    return ir::seq(out);
  }

  template <class Repeat>
  Stmt split_loop(const Team& team, Repeat loop, const Span& span) {
    loop.body = split(team, loop.body);
    return {std::move(loop), span};
  }

  Stmt split_meeting(const Team& team, const Stmt& stmt) {
    const Span& span = stmt.span();
    if (is_barrier(stmt)) return {};
    if (!bound_index(stmt).empty()) return split_thread_loop(team, stmt);
    if (is_common(stmt) || stmt.as<ir::Jump>()) return stmt;
    // What is now in a carrier is exchanged with no other thread.
    if (!holds_meeting(stmt)) return in_parallel(team, stmt);
    if (const auto* branch = stmt.as<ir::If>()) return split_branch(team, *branch, span);
    if (const auto* loop = stmt.as<ir::For>()) return split_loop(team, *loop, span);
    if (const auto* loop = stmt.as<ir::While>()) return split_loop(team, *loop, span);
    if (const auto* loop = stmt.as<tile::Pipelined>()) return split_loop(team, *loop, span);

    const Expr first = team.first_thread(span);
    if (first && is_int(first, 0)) return {};
    if (const auto* store = stmt.as<ir::Store>()) {
      return first && !varies(store->value) ? stmt : in_parallel(first ? team.under(first) : team, stmt);
    }
    bool differs =
        !first || writes_outer_local(stmt) || find_stmt(stmt, [](const Stmt& part) { return is_barrier(part); });
    for_each_expr(stmt, [&](const Expr& expr) { differs = differs || varies(expr); });
    if (differs) {
      throw Error(span, "in code written by thread, a tile operation or T.Parallel must be the same in every thread",
                  "write what one thread does as a plain loop");
    }
    return stmt;
  }

  Stmt loop_;
  ThreadVariation variation_;
  std::unordered_set<ir::Buffer> carriers_;
  ir::Substitution carried_values_;
  std::unordered_map<ir::Buffer, ir::Access> carried_locals_;
};

/// Every thread has a replica of a fragment that is used by element. If the threads store different values at one
/// index, and never use it together, those replicas are local buffers.
Stmt with_own_replicas(const Stmt& loop) {
  const ThreadVariation variation(loop);
  std::unordered_set<ir::Buffer> allocated;
  std::unordered_map<ir::Buffer, ir::Buffer> locals;
  tile::Effects together;
  for_each_stmt(loop, [&](const Stmt& stmt) {
    if (const auto* allocate = stmt.as<ir::Allocate>()) allocated.insert(allocate->buffer);
    if (is_collective(stmt) && !stmt.as<tile::Fill>()) together.add(tile::effects_of(stmt));
    const auto* store = stmt.as<ir::Store>();
    const auto varies = [&](const Expr& expr) { return variation.varies(expr); };
    if (!store || store->buffer->scope != Scope::Fragment || !varies(store->value) ||
        std::ranges::any_of(store->indices, varies))
      return;
    const ir::Buffer& fragment = store->buffer;
    locals[fragment] =
        ir::make_buffer(fragment->name, fragment->type, static_shape(fragment), Scope::Local, fragment->span);
  });
  std::erase_if(locals,
                [&](const auto& entry) { return !allocated.contains(entry.first) || together.touches(entry.first); });
  return locals.empty() ? loop : with_own_replicas(replace_buffers(loop, locals));
}

Stmt lower_outermost(const Stmt& loop) {
  std::vector<Stmt> stmts;
  const Stmt rest = rewrite_stmts(with_own_replicas(loop), [&](const Stmt& stmt) {
    if (!stmt.as<ir::Allocate>() || is_local(stmt.as<ir::Allocate>()->buffer)) return for_one_thread(stmt);
    stmts.push_back(stmt);
    return Stmt();
  });
  stmts.push_back(Splitter(rest).run());
  return tile::to_ssa(ir::seq(stmts));
}

struct OutermostLoops : ir::Mutator {
  Expr mutate(const Expr& expr) override { return expr; }
  Stmt mutate(const Stmt& stmt) override {
    if (is_barrier(stmt)) return {};
    return bound_index(stmt).empty() ? Mutator::mutate(stmt) : lower_outermost(stmt);
  }
};

}  // namespace

bool is_barrier(const Stmt& stmt) { return stmt.as<ir::Marked>() && stmt.as<ir::Marked>()->mark == kBarrierMark; }

Stmt bind_loop(std::string_view index, const ir::For& loop, const Span& span) {
  return {ir::Marked{std::string(index), {loop, span}}, span};
}

std::string_view bound_index(const Stmt& stmt) {
  const auto* marked = stmt.as<ir::Marked>();
  return marked && marked->body ? std::string_view(marked->mark) : std::string_view();
}

const ir::For& bound_loop(const Stmt& stmt) { return *stmt.as<ir::Marked>()->body.as<ir::For>(); }

Stmt lower_thread_loops(const Stmt& stmt) { return OutermostLoops().mutate(stmt); }

}  // namespace tw::language
