#include "compiler/language/thread_variation.h"

#include <map>
#include <utility>

#include "compiler/ir/calls.h"
#include "compiler/ir/traverse.h"
#include "compiler/language/thread_loops.h"
#include "compiler/tile/effects.h"

namespace tw::language {
namespace {

using ir::Expr;
using ir::Stmt;

/// A variable, a local buffer, or the node of a loop or branch, which stands for whether its body runs.
using Thing = const void*;
using Things = std::unordered_set<Thing>;
using Edges = std::unordered_multimap<Thing, Thing>;

/// What differs among the threads by its nature.
constexpr Thing kThread = nullptr;

Thing thing_of(const Expr& expr) { return expr->buffer ? Thing(expr->buffer.get()) : expr.get(); }

/// Finds what each thing depends on.
class Dependences : public ir::Visitor {
 public:
  explicit Dependences(const Stmt& loop) { Dependences::visit(loop); }

  void visit(const Expr& expr) override {
    if (expr->op == ir::Op::Var || (expr->buffer && expr->buffer->scope == ir::Scope::Local))
      depend(reader_, thing_of(expr));
    Visitor::visit(expr);
  }

  void visit(const Stmt& stmt) override {
    if (!bound_index(stmt).empty()) return visit_bound(bound_index(stmt), bound_loop(stmt));
    if (const auto* branch = stmt.as<ir::If>()) {
      return visit_under(branch, branch->condition, false, {branch->then, branch->otherwise});
    }
    if (const auto* loop = stmt.as<ir::For>()) return visit_loop(loop, loop->extent, loop->body);
    if (const auto* loop = stmt.as<tile::Pipelined>()) return visit_loop(loop, loop->extent, loop->body);
    if (const auto* loop = stmt.as<ir::While>()) return visit_loop(loop, loop->condition, loop->body);
    if (const auto* let = stmt.as<ir::Let>()) {
      if (is_atomic(let->value)) depend(let->var.get(), kThread);
      return read(let->var.get(), let->value);
    }
    if (stmt.as<ir::Jump>()) return depend(loop_, control_);
    if (const auto* allocate = stmt.as<ir::Allocate>()) {
      allocated.insert(allocate->buffer.get());
    } else if (const auto* store = stmt.as<ir::Store>()) {
      if (store->buffer->scope != ir::Scope::Local) return;
      depend(store->buffer.get(), control_);
      read(store->buffer.get(), store->value);
      for (const Expr& index : store->indices) read(store->buffer.get(), index);
    } else if (stmt.as<ir::Seq>()) {
      Visitor::visit(stmt);
    } else {
      visit_other(stmt);
    }
  }

  /// Stands for all barriers and tile operations.
  Thing meetings() const { return this; }

  Edges sources;
  Edges users;
  Things allocated;

 private:
  void depend(Thing user, Thing source) {
    sources.emplace(user, source);
    users.emplace(source, user);
  }

  void read(Thing reader, const Expr& expr) {
    reader_ = reader;
    visit(expr);
  }

  void visit_under(Thing node, const Expr& test, bool parts_threads, std::initializer_list<Stmt> bodies) {
    read(node, test);
    if (parts_threads) depend(node, kThread);
    const Thing outer = std::exchange(control_, node);
    depend(node, outer);
    for (const Stmt& body : bodies) visit(body);
    control_ = outer;
  }

  void visit_loop(Thing node, const Expr& test, const Stmt& body) {
    const Thing outer = std::exchange(loop_, node);
    visit_under(node, test, false, {body});
    loop_ = outer;
  }

  void visit_bound(std::string_view index, const ir::For& loop) {
    depend(loop.var.get(), kThread);
    const auto [outer, is_outermost] = extents_.try_emplace(index, loop.extent->int_value);
    visit_under(&loop, loop.extent, outer->second != loop.extent->int_value, {loop.body});
    if (is_outermost) extents_.erase(outer);
  }

  void visit_other(const Stmt& stmt) {
    // A local buffer of an iteration of T.Parallel is no thread's state.
    Things inner;
    for_each_stmt(stmt, [&](const Stmt& part) {
      if (const auto* allocate = part.as<ir::Allocate>()) inner.insert(allocate->buffer.get());
    });
    for (const ir::Buffer& buffer : tile::effects_of(stmt).written) {
      if (buffer->scope == ir::Scope::Local && !inner.contains(buffer.get())) depend(buffer.get(), kThread);
    }
    allocated.merge(inner);
    if (!is_barrier(stmt) && !is_collective(stmt)) return;
    depend(meetings(), control_);
    for_each_expr(stmt, [&](const Expr& expr) { depend(meetings(), thing_of(expr)); });
  }

  Thing reader_ = kThread;
  Thing loop_ = kThread;       ///< The innermost.
  Thing control_ = &extents_;  ///< The innermost loop or branch; at first, something that depends on nothing.
  std::map<std::string_view, int64_t> extents_;
};

/// Adds to `found` all that the edges lead to from `things`.
void spread(std::vector<Thing> things, const Edges& edges, Things& found) {
  while (!things.empty()) {
    const Thing thing = things.back();
    things.pop_back();
    if (!found.insert(thing).second) continue;
    for (auto [edge, end] = edges.equal_range(thing); edge != end; ++edge) things.push_back(edge->second);
  }
}

}  // namespace

ThreadVariation::ThreadVariation(const Stmt& loop) {
  const Dependences graph(loop);
  spread({kThread}, graph.users, varying_);

  std::vector<ir::Buffer> locals = tile::effects_of(loop).written;
  std::erase_if(locals, [](const ir::Buffer& buffer) { return buffer->scope != ir::Scope::Local; });
  std::vector<Thing> steering = {graph.meetings()};
  for (const ir::Buffer& local : locals) {
    if (!graph.allocated.contains(local.get())) steering.push_back(local.get());
  }
  Things needed;
  spread(steering, graph.sources, needed);

  std::vector<Thing> own;
  for (const ir::Buffer& local : locals) {
    if (needed.contains(local.get()) && !varying_.contains(local.get())) {
      common_.insert(local.get());
    } else {
      own.push_back(local.get());
    }
  }
  spread(own, graph.users, varying_);
}

bool ThreadVariation::varies(const Expr& expr) const {
  return contains(expr, [&](const Expr& part) { return varying_.contains(thing_of(part)); });
}

}  // namespace tw::language
