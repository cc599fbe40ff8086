#include "compiler/passes/out_of_bounds.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "compiler/ir/inliner.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/probes.h"
#include "compiler/passes/known_values.h"
#include "compiler/tile/analyzer.h"
#include "compiler/tile/operations.h"

namespace tw::passes {
namespace {

using ir::Expr;
using ir::Op;
using ir::Stmt;

/// `condition`, or its opposite, with negations moved inward to where the analyzer can learn from them.
Expr fact(const ir::Analyzer& analyzer, const Expr& condition, bool holds) {
  const std::vector<Expr>& args = condition->args;
  if (condition->op == Op::Not) return fact(analyzer, args[0], !holds);
  if (condition->op == (holds ? Op::And : Op::Or))
    return both(fact(analyzer, args[0], holds), fact(analyzer, args[1], holds));
  if (!is_comparison(condition->op) || !args[0]->type.is_index()) return int_constant(1, ir::kBool, condition->span);
  if (condition->op == Op::Lt || condition->op == Op::Le) {
    return holds ? condition : binary(condition->op == Op::Lt ? Op::Le : Op::Lt, args[1], args[0]);
  }
  const Expr at_most = binary(Op::Le, args[0], args[1]);
  const Expr at_least = binary(Op::Le, args[1], args[0]);
  if ((condition->op == Op::Eq) == holds) return both(at_most, at_least);
  // A difference says something only at the end of a range.
  if (analyzer.proves(at_most)) return less(args[0], args[1]);
  return analyzer.proves(at_least) ? less(args[1], args[0]) : int_constant(1, ir::kBool, condition->span);
}

/// Whether control never reaches the statement after this one.
bool leaves(const Stmt& stmt) {
  const std::vector<Stmt> stmts = statements_of(stmt);
  return !stmts.empty() && (stmts.back().as<ir::Trap>() || stmts.back().as<ir::Jump>());
}

class Finder : public ir::Visitor {
 public:
  void visit(const Expr& expr) override {
    if (expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or) {
      visit(expr->args[0]);
      visit_if(expr->args[0], expr->op != Op::Or, expr->args[1]);
      if (expr->op == Op::Select) visit_if(expr->args[0], false, expr->args[2]);
      return;
    }
    Visitor::visit(expr);
    if (expr->buffer) check_element(expr->buffer, expr->args, expr->op == Op::Load ? "read" : "write", expr->span);
  }

  void visit(const Stmt& stmt) override {
    analyzer_.enter(stmt);
    if (const auto* sequence = stmt.as<ir::Seq>()) return visit_in_order(sequence->stmts);
    if (const auto* branch = stmt.as<ir::If>()) {
      visit(branch->condition);
      visit_apart([&] { visit_if(branch->condition, true, branch->then); });
      visit_apart([&] { visit_if(branch->condition, false, branch->otherwise); });
      return values_.widen(stmt);
    }
    if (const auto* loop = stmt.as<ir::For>()) return visit_loop(loop->var, loop->extent, loop->body);
    if (const auto* loop = stmt.as<tile::Pipelined>()) return visit_loop(loop->var, loop->extent, loop->body);
    if (const auto* loop = stmt.as<ir::While>()) {
      values_.widen(loop->body);
      visit(loop->condition);
      return visit_apart([&] { visit_if(loop->condition, true, loop->body); });
    }
    if (const auto* loop = stmt.as<tile::Parallel>()) {
      values_.widen(loop->body);
      return visit_apart([&] { visit(loop->body); });
    }
    Visitor::visit(stmt);
    if (const auto* store = stmt.as<ir::Store>()) {
      check_element(store->buffer, store->indices, "write", stmt.span());
    } else if (const auto* copy = stmt.as<tile::Copy>()) {
      check(copy->source, "read", stmt.span(), true);
      check(copy->destination, "write", stmt.span(), true);
    } else if (const auto* fill = stmt.as<tile::Fill>()) {
      check(fill->destination, "write", stmt.span(), true);
    } else if (const auto* gemm = stmt.as<tile::Gemm>()) {
      check(gemm->a, "read", stmt.span(), false);
      check(gemm->b, "read", stmt.span(), false);
      check(gemm->c, "write", stmt.span(), false);
    }
    values_.follow(stmt);
  }

  std::vector<Warning> warnings;

 private:
  Expr written_out(const Expr& expr) const { return values_.written_out(expr); }

  /// For code that may not run, or may run again.
  void visit_apart(const std::function<void()>& walk) {
    KnownValues::Locals before = values_.locals;
    walk();
    values_.locals = std::move(before);
  }

  /// Takes the arms of the first few selections in `claim` one at a time.
  bool proves(const Expr& claim, int splits_left = 6) {
    if (analyzer_.proves(claim)) return true;
    Expr choice;
    const auto is_choice = [&](const Expr& part) { return (choice = part)->op == Op::Select; };
    if (splits_left == 0 || !contains(claim, is_choice)) return false;
    const auto proves_if = [&](bool holds) {
      const ir::Analyzer::Assumption assumption(analyzer_, fact(analyzer_, choice->args[0], holds));
      const auto chosen = [&](const Expr& part) { return equal(part, choice) ? part->args[holds ? 1 : 2] : part; };
      return proves(rewrite_exprs(claim, chosen), splits_left - 1);
    };
    return proves_if(true) && proves_if(false);
  }

  void visit_if(const Expr& condition, bool holds, const auto& part) {
    const Expr known = written_out(condition);
    if (is_int(analyzer_.simplify(known), holds ? 0 : 1)) return;
    const ir::Analyzer::Assumption assumption(analyzer_, fact(analyzer_, known, holds));
    visit(part);
  }

  void visit_loop(const Expr& var, const Expr& extent, const Stmt& body) {
    visit(extent);
    if (analyzer_.bounds(extent).high <= 0) return;
    const ir::Analyzer::Assumption assumption(analyzer_, less(var, written_out(extent)));
    values_.widen(body);
    visit_apart([&] { visit(body); });
  }

  /// What follows an assert, or an `if` that jumps, runs only if that branch was not taken.
  void visit_in_order(const std::vector<Stmt>& stmts) {
    std::deque<ir::Analyzer::Assumption> assumptions;
    for (const Stmt& stmt : stmts) {
      const auto* branch = stmt.as<ir::If>();
      const Expr exit = branch && leaves(branch->then) ? written_out(branch->condition) : Expr();
      visit(stmt);
      if (exit) assumptions.emplace_back(analyzer_, fact(analyzer_, exit, false));
    }
    while (!assumptions.empty()) assumptions.pop_back();
  }

  void check_element(const ir::Buffer& buffer, const std::vector<Expr>& indices, std::string_view verb,
                     const Span& span) {
    if (indices.size() != buffer->shape.size()) return;
    check({buffer, indices, std::vector<int64_t>(indices.size(), 1)}, verb, span, buffer->scope == ir::Scope::Global);
  }

  void check(const tile::Region& region, std::string_view verb, const Span& span, bool is_guarded) {
    for (size_t axis = 0; axis < region.starts.size(); ++axis) {
      const Expr first = written_out(region.starts[axis]);
      const Expr last = first + (region.extents[axis] - 1);
      const Expr& extent = region.buffer->shape[axis];
      const bool may_be_below = !proves(less(ir::index_constant(-1, span), first));
      if (!may_be_below && proves(less(last, extent))) continue;

      const ir::Interval range = analyzer_.bounds(analyzer_.simplify(may_be_below ? first : last));
      const int64_t reach = may_be_below ? range.low : range.high;
      const std::string index =
          std::abs(reach) >= INT32_MAX ? "has no known bound" : fmt::format("may reach {}", reach);
      std::string hint = "nothing checks this access when the kernel runs";
      if (is_guarded) hint = verb == "read" ? "out of bounds, it gives 0" : "out of bounds, it is dropped";
      add({span,
           fmt::format("this {} of '{}' may be out of bounds: axis {} has {} elements, and its index {}", verb,
                       region.buffer->name, axis, ir::Printer().text(extent), index),
           hint});
    }
  }

  /// A macro that is called twice has its accesses twice.
  void add(Warning warning) {
    const auto is_same = [&](const Warning& other) {
      return other.cause == warning.cause && other.span->file == warning.span->file &&
             other.span->line == warning.span->line && other.span->column == warning.span->column;
    };
    if (std::ranges::none_of(warnings, is_same)) warnings.push_back(std::move(warning));
  }

  tile::Analyzer analyzer_;
  KnownValues values_{analyzer_};
};

}  // namespace

std::vector<Warning> find_out_of_bounds(const ir::Module& module) {
  Finder finder;
  finder.visit(whole_program(module).body);
  return std::move(finder.warnings);
}

}  // namespace tw::passes
