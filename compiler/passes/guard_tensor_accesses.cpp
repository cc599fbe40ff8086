#include "compiler/passes/passes.h"
#include "compiler/tile/analyzer.h"

namespace tw::passes {
namespace {

class Guard : public ir::AnalyzingMutator {
 public:
  using AnalyzingMutator::AnalyzingMutator;

  ir::Expr mutate(const ir::Expr& expr) override {
    ir::Expr inner = AnalyzingMutator::mutate(expr);
    if (inner->op != ir::Op::Load || inner->buffer->scope != ir::Scope::Global) return inner;
    return select(analyzer.simplify(in_bounds(inner->buffer, inner->args)), inner, constant(0, expr->type, expr->span));
  }

  ir::Stmt mutate(const ir::Stmt& stmt) override {
    ir::Stmt inner = AnalyzingMutator::mutate(stmt);
    const auto* store = stmt.as<ir::Store>() ? inner.as<ir::Store>() : nullptr;
    if (store == nullptr || store->buffer->scope != ir::Scope::Global) return inner;
    return guarded(analyzer.simplify(in_bounds(store->buffer, store->indices)), inner);
  }
};

}  // namespace

ir::Launch guard_tensor_accesses(ir::Launch launch, const Context& /*context*/) {
  tile::Analyzer analyzer(launch);
  launch.body = Guard(analyzer).mutate(launch.body);
  return launch;
}

}  // namespace tw::passes
