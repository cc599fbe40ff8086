#include <bit>

#include "compiler/passes/passes.h"
#include "compiler/tile/analyzer.h"

namespace tw::passes {
namespace {

using ir::Op;

class Lowering : public ir::AnalyzingMutator {
 public:
  using AnalyzingMutator::AnalyzingMutator;
  using AnalyzingMutator::mutate;

  ir::Expr mutate(const ir::Expr& expr) override {
    if (expr->op != Op::FloorDiv && expr->op != Op::FloorMod) return AnalyzingMutator::mutate(expr);
    const bool divides = expr->op == Op::FloorDiv;
    const ir::Expr a = mutate(expr->args[0]);
    const ir::Expr b = mutate(expr->args[1]);
    const Span& span = expr->span;
    if (const int64_t divisor = as_int(b).value_or(0); divisor > 0 && std::has_single_bit<uint64_t>(divisor)) {
      const int64_t operand = divides ? std::countr_zero<uint64_t>(divisor) : divisor - 1;
      return binary(divides ? Op::Shr : Op::BitAnd, a, ir::int_constant(operand, a->type, span), span);
    }
    const bool natural = a->type.code == ir::Type::Code::UInt ||
                         (analyzer.bounds(expr->args[0]).low >= 0 && analyzer.bounds(expr->args[1]).low >= 0);
    if (natural) return binary(divides ? Op::Div : Op::Mod, a, b, span);
    return call(expr->type, divides ? "tw_floor_div" : "tw_floor_mod", {a, b}, span);
  }
};

}  // namespace

ir::Launch lower_floor_division(ir::Launch launch, const Context& /*context*/) {
  tile::Analyzer analyzer(launch);
  launch.body = Lowering(analyzer).mutate(launch.body);
  return launch;
}

}  // namespace tw::passes
