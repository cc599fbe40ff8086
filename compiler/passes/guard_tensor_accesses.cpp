#include "compiler/passes/passes.h"
#include "compiler/tile/analyzer.h"

namespace tw::passes {
namespace {

class Guard : public ir::AnalyzingMutator {
 public:
  using AnalyzingMutator::AnalyzingMutator;

  ir::Expr mutate(const ir::Expr& expr) override {
    if (expr->op == ir::Op::Select) return mutate_choice(expr);
    ir::Expr inner = AnalyzingMutator::mutate(expr);
    if (inner->op != ir::Op::Load || inner->buffer->scope != ir::Scope::Global) return inner;
    return select(analyzer.simplify(in_bounds(inner->buffer, inner->args)), inner, constant(0, expr->type, expr->span));
  }

  ir::Stmt mutate(const ir::Stmt& stmt) override {
    if (const auto* marked = stmt.as<ir::Marked>(); marked && marked->mark == kInBoundsMark) return marked->body;
    ir::Stmt inner = AnalyzingMutator::mutate(stmt);
    const auto* store = stmt.as<ir::Store>() ? inner.as<ir::Store>() : nullptr;
    if (store == nullptr || store->buffer->scope != ir::Scope::Global) return inner;
    return guarded(analyzer.simplify(in_bounds(store->buffer, store->indices)), inner);
  }

 private:
  /// A load that the kernel guards by hand ends with one condition, which an asynchronous copy can take.
  ir::Expr mutate_choice(const ir::Expr& choice) {
    const ir::Expr condition = mutate(choice->args[0]);
    const ir::Expr otherwise = mutate(choice->args[2]);
    const ir::Analyzer::Assumption holds(analyzer, condition);
    const ir::Expr then = mutate(choice->args[1]);
    if (choice->args[1]->op == ir::Op::Load && then->op == ir::Op::Select && equal(then->args[2], otherwise)) {
      return select(both(condition, then->args[0]), then->args[1], otherwise, choice->span);
    }
    return with_args(choice, {condition, then, otherwise});
  }
};

}  // namespace

ir::Launch guard_tensor_accesses(ir::Launch launch, const Context& /*context*/) {
  tile::Analyzer analyzer(launch);
  launch.body = Guard(analyzer).mutate(launch.body);
  return launch;
}

}  // namespace tw::passes
