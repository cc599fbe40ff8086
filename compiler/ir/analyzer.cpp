#include "compiler/ir/analyzer.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"

namespace tw::ir {
namespace {

/// The constant divisor of a floor division or remainder of that kind; 0 for any other expression.
int64_t divisor_of(const Expr& expr, Op op) {
  return expr && expr->op == op ? std::max<int64_t>(as_int(expr->args[1]).value_or(0), 0) : 0;
}

Linear scaled(const Linear& sum, int64_t scale) {
  Linear result;
  result.add(sum, scale);
  return result;
}

Expr truth(bool value, const Expr& origin) { return int_constant(value ? 1 : 0, kBool, origin->span); }

bool is_order(const Expr& expr) { return (expr->op == Op::Lt || expr->op == Op::Le) && expr->args[0]->type.is_index(); }

}  // namespace

/// A sum as `radix * high + low`, where `low` is from 0 to below `radix`.
struct Analyzer::Digits {
  int64_t radix;
  Linear high;
  Linear low;
};

void Analyzer::enter(const Stmt& stmt) {
  if (const auto* loop = stmt.as<For>()) {
    bind(loop->var, std::max<int64_t>(bounds(loop->extent).high, 1));
  } else if (const auto* let = stmt.as<Let>()) {
    if (let->var->type.is_index()) bind(let->var, bounds(let->value));
  } else if (const auto* launch = stmt.as<Launch>()) {
    enter_launch(*launch);
  }
}

void Analyzer::enter_launch(const Launch& launch) {
  for (size_t axis = 0; axis < launch.grid.size(); ++axis) {
    bind(launch.block_vars[axis], std::max<int64_t>(bounds(launch.grid[axis]).high, 1));
  }
  bind(launch.thread_var, launch.threads);
}

Analyzer::Assumption::Assumption(Analyzer& analyzer, const Expr& condition)
    : analyzer_(analyzer), known_before_(analyzer.negatives_.size()) {
  analyzer.assume(condition);
}

void Analyzer::assume(const Expr& condition) {
  if (condition->op == Op::And) {
    for (const Expr& part : condition->args) assume(part);
  } else if (is_order(condition) && !reads_memory(condition)) {
    negatives_.push_back(difference(condition));
  }
}

/// Finds the greatest radix that divides `multiple` (any, if that is 0) and splits the sum into digits.
std::optional<Analyzer::Digits> Analyzer::split_digits(const Linear& sum, int64_t multiple) const {
  std::vector<int64_t> scales;
  scales.reserve(sum.terms.size());
  for (const Linear::Term& term : sum.terms) scales.push_back(std::abs(term.scale));
  std::ranges::sort(scales, std::greater());
  int64_t radix = multiple;
  for (const int64_t scale : scales) {
    radix = std::gcd(radix, scale);
    if (radix <= 1) break;
    auto [high, low] = sum.split(radix);
    const Interval range = bounds(low);
    if (range.low >= 0 && range.high < radix) return Digits{radix, std::move(high), std::move(low)};
  }
  return std::nullopt;
}

Linear Analyzer::quotient(const Linear& sum, int64_t divisor, const Expr& origin) const {
  auto [result, rest] = sum.split(divisor);
  const Interval range = bounds(rest);
  const Expr atom = rest.sole_atom();
  if (floor_div(range.low, divisor) == floor_div(range.high, divisor)) {
    result.offset += floor_div(range.low, divisor);
  } else if (const auto digits = split_digits(rest, divisor)) {
    result.add(quotient(digits->high, divisor / digits->radix, origin));
  } else if (const int64_t inner = divisor_of(atom, Op::FloorDiv); inner > 0 && inner < INT32_MAX / divisor) {
    result.add(quotient(linear(atom->args[0]), inner * divisor, atom));
  } else if (const int64_t modulus = divisor_of(atom, Op::FloorMod); modulus > 0 && modulus % divisor == 0) {
    result.add(remainder(quotient(linear(atom->args[0]), divisor, atom), modulus / divisor, atom));
  } else {
    result.add(Linear::of(rest.to_expr(origin->type, origin->span) / divisor));
  }
  return result;
}

Linear Analyzer::remainder(const Linear& sum, int64_t divisor, const Expr& origin) const {
  Linear rest = sum.split(divisor).second;
  const Interval range = bounds(rest);
  if (floor_div(range.low, divisor) == floor_div(range.high, divisor)) {
    rest.offset -= floor_div(range.low, divisor) * divisor;
    return rest;
  }
  if (auto digits = split_digits(rest, divisor)) {
    digits->low.add(remainder(digits->high, divisor / digits->radix, origin), digits->radix);
    return digits->low;
  }
  const Expr atom = rest.sole_atom();
  if (const int64_t modulus = divisor_of(atom, Op::FloorMod); modulus > 0 && modulus % divisor == 0) {
    return remainder(linear(atom->args[0]), divisor, atom);
  }
  return Linear::of(rest.to_expr(origin->type, origin->span) % divisor);
}

/// Turns `x / n * n + x % n` back into `x`.
Linear Analyzer::join_digits(Linear sum) const {
  for (const Linear::Term& low : sum.terms) {
    const int64_t radix = divisor_of(low.atom, Op::FloorMod);
    if (radix == 0) continue;
    const auto high = std::ranges::find_if(sum.terms, [&](const Linear::Term& term) {
      return term.scale % radix == 0 && term.scale / radix == low.scale &&
             divisor_of(term.atom, Op::FloorDiv) == radix && equal(term.atom->args[0], low.atom->args[0]);
    });
    if (high == sum.terms.end()) continue;
    Linear change = scaled(linear(low.atom->args[0]), low.scale);
    change.add({{low, *high}, 0}, -1);
    sum.add(change);
    break;
  }
  return sum;
}

Linear Analyzer::linear(const Expr& index) const {
  if (!index->type.is_index()) return Linear::of(simplify(index));
  switch (index->op) {
    case Op::Int: return {{}, index->int_value};
    case Op::Var: {
      const Interval range = bounds(index);
      return range.low == range.high ? Linear{{}, range.low} : Linear::of(index);
    }
    case Op::Neg: return scaled(linear(index->args[0]), -1);
    case Op::Add:
    case Op::Sub: {
      Linear sum = linear(index->args[0]);
      sum.add(linear(index->args[1]), index->op == Op::Add ? 1 : -1);
      return join_digits(std::move(sum));
    }
    case Op::Cast:
      if (index->args[0]->type == kInt32) return linear(index->args[0]);
      break;
    case Op::Mul:
    case Op::FloorDiv:
    case Op::FloorMod:
    case Op::Min:
    case Op::Max: return linear_of_operation(index);
    default: break;
  }
  const Expr simpler = simplify_operands(index);
  return simpler->op == index->op ? Linear::of(simpler) : linear(simpler);
}

Linear Analyzer::linear_of_operation(const Expr& index) const {
  Linear a = linear(index->args[0]);
  Linear b = linear(index->args[1]);
  const Op op = index->op;
  if (op == Op::Mul && b.terms.empty()) return scaled(a, b.offset);
  if (op == Op::Mul && a.terms.empty()) return scaled(b, a.offset);
  if (b.terms.empty() && b.offset > 0) {
    if (op == Op::FloorDiv) return quotient(a, b.offset, index);
    if (op == Op::FloorMod) return remainder(a, b.offset, index);
  }
  if (op == Op::Min || op == Op::Max) {
    Linear gap = a;
    gap.add(b, -1);
    const Interval range = bounds(gap);
    if (range.high <= 0) return op == Op::Min ? a : b;
    if (range.low >= 0) return op == Op::Min ? b : a;
  }
  const Expr rebuilt =
      binary(op, a.to_expr(index->type, index->span), b.to_expr(index->type, index->span), index->span);
  return rebuilt->op == Op::Int ? Linear{{}, rebuilt->int_value} : Linear::of(rebuilt);
}

std::optional<int64_t> Analyzer::stride(const Expr& index, const Expr& var) const {
  int64_t result = 0;
  for (const auto& [atom, scale] : linear(index).terms) {
    if (atom == var) {
      result = scale;
    } else if (uses(atom, var)) {
      return std::nullopt;
    }
  }
  return result;
}

Linear Analyzer::difference(const Expr& comparison) const {
  Linear gap = linear(comparison->args[0]);
  gap.add(linear(comparison->args[1]), -1);
  if (comparison->op == Op::Le) gap.add({{}, -1});
  // Low digits cannot change the sign.
  while (auto digits = split_digits(gap, 0)) gap = std::move(digits->high);
  return gap;
}

Expr Analyzer::simplify_order(const Expr& comparison) const {
  const Linear gap = difference(comparison);
  const Interval range = bounds(gap);
  if (range.high < 0 || range.low >= 0) return truth(range.high < 0, comparison);
  for (const Linear& negative : negatives_) {
    Linear excess = gap;
    excess.add(negative, -1);
    if (bounds(excess).high <= 0) return truth(true, comparison);
  }
  // Moving terms across could overflow where they are data.
  const Type type = comparison->args[0]->type;
  if (range.low <= INT32_MIN || range.high >= INT32_MAX) return simplify_operands(comparison);

  Linear left;
  Linear right;
  for (const auto& [atom, scale] : gap.terms) (scale > 0 ? left : right).terms.push_back({atom, std::abs(scale)});
  const bool from_below = left.terms.empty();
  (from_below ? left : right).offset = from_below ? gap.offset + 1 : -gap.offset;
  const Span& span = comparison->span;
  return binary(from_below ? Op::Le : Op::Lt, left.to_expr(type, span), right.to_expr(type, span), span);
}

Expr Analyzer::simplify_operands(const Expr& expr) const {
  if (expr->args.empty()) return expr;
  std::vector<Expr> args;
  args.reserve(expr->args.size());
  for (const Expr& arg : expr->args) args.push_back(simplify(arg));
  return with_args(expr, std::move(args));
}

Expr Analyzer::simplify(const Expr& expr) const {
  if (expr->op == Op::Int) return expr;
  if (expr->type.is_index()) return linear(expr).to_expr(expr->type, expr->span);
  if (is_order(expr)) return simplify_order(expr);
  if ((expr->op == Op::Eq || expr->op == Op::Ne) && expr->args[0]->type.is_index()) {
    Linear gap = linear(expr->args[0]);
    gap.add(linear(expr->args[1]), -1);
    const Interval range = bounds(gap);
    if (range.low > 0 || range.high < 0) return truth(expr->op == Op::Ne, expr);
    if (range.low == range.high) return truth(expr->op == Op::Eq, expr);
  }
  return simplify_operands(expr);
}

Stmt AnalyzingMutator::mutate(const Stmt& stmt) {
  analyzer.enter(stmt);
  const auto* branch = stmt.as<If>();
  if (branch == nullptr) return Mutator::mutate(stmt);

  const Expr condition = mutate(branch->condition);
  if (const auto known = as_int(condition)) return mutate(*known != 0 ? branch->then : branch->otherwise);
  Stmt then;
  {
    const Analyzer::Assumption holds(analyzer, condition);
    then = mutate(branch->then);
  }
  Stmt otherwise = mutate(branch->otherwise);
  if (!then && !otherwise) return {};
  return {If{condition, std::move(then), std::move(otherwise)}, stmt.span()};
}

}  // namespace tw::ir
