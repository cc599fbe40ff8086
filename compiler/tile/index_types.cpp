#include "compiler/tile/index_types.h"

#include "compiler/ir/retyper.h"
#include "compiler/tile/analyzer.h"
#include "compiler/tile/block.h"

namespace tw::tile {
namespace {

class Narrower : public ir::Retyper {
 public:
  explicit Narrower(const ir::Launch& launch) : analyzer_(launch) { analyzer_.enter_all(launch.body); }

 protected:
  ir::Expr retyped(const ir::Expr& expr) override {
    ir::Expr result = Retyper::retyped(expr);
    if (result->type != ir::kInt64) return result;
    if (result->op == ir::Op::Cast && result->args[0]->type == ir::kInt32) return result->args[0];
    return result->op == ir::Op::Int ? ir::index_constant(result->int_value, result->span) : result;
  }

  ir::Type computing_type(const ir::Expr& original, ir::Type widest) const override {
    if (original->type != ir::kInt64) return widest;
    const ir::Interval range = analyzer_.bounds(original);
    return range.low >= INT32_MIN && range.high <= INT32_MAX ? widest : ir::kInt64;
  }

  bool accepts(const ir::Stmt& stmt) const override { return !stmt.as<BlockRealize>(); }

 private:
  Analyzer analyzer_;
};

struct WideFinder : ir::Visitor {
  using Visitor::visit;
  void visit(const ir::Expr& expr) override {
    found = found || expr->type == ir::kInt64;
    Visitor::visit(expr);
  }
  bool found = false;
};

}  // namespace

ir::Stmt normalize_index_types(const ir::Launch& launch) {
  WideFinder finder;
  finder.visit(launch.body);
  return finder.found ? Narrower(launch).mutate(launch.body) : launch.body;
}

}  // namespace tw::tile
