// The Analyzer's interval arithmetic.
#include <algorithm>
#include <bit>

#include "compiler/ir/analyzer.h"
#include "compiler/ir/integer.h"
#include "compiler/ir/sizes.h"

namespace tw::ir {
namespace {

constexpr int64_t kUnbounded = Interval::kUnbounded;

bool is_bounded(Interval range) { return range.low > -kUnbounded && range.high < kUnbounded; }

Interval range_of_type(Type type) {
  if (type.is_bool()) return {0, 1};
  if (!type.is_integer() || type.bits == 64) return {};
  const int64_t count = int64_t{1} << type.bits;
  return type.code == Type::Code::UInt ? Interval{0, count - 1} : Interval{-count / 2, count / 2 - 1};
}

Interval sum_of(Interval a, Interval b) {
  if (!is_bounded(a) || !is_bounded(b)) return {};
  const Interval sum{a.low + b.low, a.high + b.high};
  return is_bounded(sum) ? sum : Interval{};
}

Interval product_of(Interval a, Interval b) {
  Interval result{kUnbounded, -kUnbounded};
  for (const int64_t x : {a.low, a.high}) {
    for (const int64_t y : {b.low, b.high}) {
      int64_t corner = 0;
      if (__builtin_mul_overflow(x, y, &corner)) return {};
      result = {std::min(result.low, corner), std::max(result.high, corner)};
    }
  }
  return is_bounded(a) && is_bounded(b) && is_bounded(result) ? result : Interval{};
}

Interval of_binary(Op op, Interval a, Interval b) {
  const bool natural = a.low >= 0 && b.low >= 0 && is_bounded(a) && is_bounded(b);
  switch (op) {
    case Op::Add: return sum_of(a, b);
    case Op::Sub: return sum_of(a, product_of(b, {-1, -1}));
    case Op::Mul: return product_of(a, b);
    case Op::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::Div:
    case Op::FloorDiv:
      if (b.low <= 0 || !is_bounded(a) || (op == Op::Div && a.low < 0)) return {};
      return {floor_div(a.low, a.low < 0 ? b.low : b.high), floor_div(a.high, a.high < 0 ? b.high : b.low)};
    case Op::Mod:
    case Op::FloorMod:
      if (b.low <= 0 || !is_bounded(b) || (op == Op::Mod && a.low < 0)) return {};
      return {0, a.low >= 0 ? std::min(a.high, b.high - 1) : b.high - 1};
    case Op::BitAnd:
      if (a.low < 0 && b.low < 0) return {};
      return {0, std::min(a.low < 0 ? kUnbounded : a.high, b.low < 0 ? kUnbounded : b.high)};
    case Op::BitOr:
    case Op::BitXor:
      if (!natural) return {};
      return {0, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max(a.high, b.high)) + 1)) - 1};
    default: return {};
  }
}

}  // namespace

Interval Analyzer::bounds(const Expr& expr) const {
  const Interval whole = range_of_type(expr->type);
  if (expr->op == Op::Int && expr->type.is_index()) {
    const Interval point{expr->int_value, expr->int_value};
    return is_bounded(point) ? point : whole;
  }
  if (!expr->type.is_index()) return whole;

  Interval range;
  if (expr->op == Op::Var) {
    if (const auto found = ranges_.find(expr); found != ranges_.end()) range = found->second;
  } else if (is_size(expr)) {
    range = {expr->args[0]->int_value, expr->args[1]->int_value};
  } else if (expr->op == Op::Cast) {
    range = bounds(expr->args[0]);
  } else if (expr->op == Op::Select) {
    const Interval a = bounds(expr->args[1]);
    const Interval b = bounds(expr->args[2]);
    range = {std::min(a.low, b.low), std::max(a.high, b.high)};
  } else if (expr->args.size() == 2 && !expr->buffer && expr->op != Op::Call) {
    range = of_binary(expr->op, bounds(expr->args[0]), bounds(expr->args[1]));
  }
  return range.low >= whole.low && range.high <= whole.high ? range : whole;
}

Interval Analyzer::bounds(const Linear& sum) const {
  Interval range{sum.offset, sum.offset};
  for (const auto& [atom, scale] : sum.terms) range = sum_of(range, product_of(bounds(atom), {scale, scale}));
  return is_bounded(range) ? range : Interval{};
}

}  // namespace tw::ir
