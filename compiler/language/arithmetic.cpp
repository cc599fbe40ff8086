#include "compiler/language/arithmetic.h"

#include <fmt/core.h>

#include <cmath>

#include <utility>
#include "compiler/ir/calls.h"
#include "compiler/ir/math.h"
#include "compiler/language/atomics.h"
#include "compiler/language/dtype.h"
#include "compiler/language/scalars.h"
#include "compiler/python/containers.h"
#include "compiler/python/operators.h"

namespace tw::language {
namespace {

using ir::Op;
using python::Operator;

/// An operator by its name. On static operands it is Python's.
template <Operator kOp>
Value named_operator(Call& c) {
  return python::binary(c.py, kOp, c["a"], c["b"]);
}

template <Op kOp>
Value truncating(Call& c) {
  return combine(c.py, kOp, c["a"], c["b"]);
}

Value extreme(Interpreter& py, Op op, Value a, Value b) {
  if (!a.real() || !b.real()) return combine(py, op, a, b);
  const Value chosen = py.truth(python::binary(py, op == Op::Min ? Operator::Le : Operator::Ge, a, b)) ? a : b;
  return a.is_float() || b.is_float() ? Value(py.to_real(chosen, "a number")) : chosen;
}

Value ceiling_division(Interpreter& py, Value dividend, Value divisor) {
  if (dividend.integer() && divisor.integer()) {
    if (dividend.formula() && !divisor.formula() && *divisor.integer() > 0) {  // The form that analyses know.
      return python::binary(py, Operator::FloorDiv, python::binary(py, Operator::Add, dividend, *divisor.integer() - 1),
                            divisor);
    }
    const auto negated = [&](Value value) { return python::unary(py, Operator::Neg, value); };
    return negated(python::binary(py, Operator::FloorDiv, negated(dividend), divisor));
  }
  for (const Value operand : {dividend, divisor}) index_of(py, operand, "T.ceildiv");
  const auto [a, b] = unified(py, dividend, divisor);
  if (a->type.is_bool()) py.mismatch(dividend, "an integer for T.ceildiv");
  if (ir::is_int(b, 0)) py.fail("division by zero");
  return scalar(py, ceiling_quotient(a, b, py.here()));
}

Value ceildiv(Call& c) { return ceiling_division(c.py, c["lhs"], c["rhs"]); }

Value conditional(Call& c, std::string_view condition, std::string_view then, std::string_view otherwise) {
  if (c[condition].real() && c[then].integer() && c[otherwise].integer())
    return c[c.flag(condition) ? then : otherwise];
  const ir::Expr test = expr_of(c.py, c[condition], ir::kBool);
  if (c.callee.builtin.name != "Select") {
    for (const Value arm : {c[then], c[otherwise]}) refuse_atomics_in(c.py, test, arm);
  }
  return select(c.py, test, c[then], c[otherwise]);
}

/// The nearest float, moved by one place if it lies on the wrong side of the value.
ir::Expr rounded(const ir::Expr& value, ir::Type type, std::string_view mode, const Span& span) {
  const ir::Expr exact = cast(ir::kFloat64, value);
  const ir::Expr nearest = cast(type, value);
  const ir::Expr is_negative = binary(Op::Lt, exact, constant(0, ir::kFloat64, span));
  const ir::Expr size = call(ir::kFloat64, "fabs", {cast(ir::kFloat64, nearest)}, span);
  const ir::Expr exact_size = call(ir::kFloat64, "fabs", {exact}, span);
  const ir::Expr goes_out = mode == "rz"   ? constant(0, ir::kBool, span)
                            : mode == "rm" ? is_negative
                                           : unary(Op::Not, is_negative);
  // A float8 saturates, and so has no next place past its largest.
  const ir::Expr can_grow = type.is_float8() ? binary(Op::Lt, size, constant(largest_finite(type), ir::kFloat64, span))
                                             : constant(1, ir::kBool, span);
  const ir::Type bits{ir::Type::Code::Int, type.bits};
  const ir::Expr step = select(goes_out, cast(bits, both(can_grow, binary(Op::Lt, size, exact_size))),
                               unary(Op::Neg, cast(bits, binary(Op::Lt, exact_size, size))));
  return ir::reinterpret(type, ir::reinterpret(bits, nearest, span) + step, span);
}

Value cast(Call& c) {
  const std::string mode = c.has("round") ? c.text("round") : "";
  const ir::Type type = type_argument(c);
  if (mode.empty() && c["rbits"].is_none()) return scalar(c.py, expr_of(c.py, c["value"], type));
  if (!c["rbits"].is_none() || (mode != "rn" && mode != "rz" && mode != "rp" && mode != "rm") || !type.is_float()) {
    c.py.fail(fmt::format("T.cast to {} with the rounding mode '{}' is not supported", to_string(type), mode),
              "a cast to a float takes 'rn', 'rz', 'rp' or 'rm', and no rbits");
  }
  return scalar(c.py, mode == "rn" ? expr_of(c.py, c["value"], type)
                                   : rounded(expr_of(c.py, c["value"]), type, mode, c.py.here()));
}

Value infinity(Call& c) {
  const ir::Type type = type_argument(c);
  if (!type.is_float()) c.py.fail(fmt::format("{} has no infinity", ir::to_string(type)));
  return scalar(c.py, ir::float_constant(HUGE_VAL, type, c.py.here()));
}

template <bool kHighest>
Value limit(Call& c) {
  const ir::Type type = type_argument(c);
  if (type.is_float()) {
    const double highest = largest_finite(type);
    return scalar(c.py, ir::float_constant(kHighest ? highest : -highest, type, c.py.here()));
  }
  const int64_t lowest = type.code == ir::Type::Code::Int ? INT64_MIN >> (64 - type.bits) : 0;
  return scalar(c.py, ir::int_constant(kHighest ? ~lowest : lowest, type, c.py.here()));
}

/// An operand of a math function: integers become float32.
ir::Expr real(const ir::Expr& value) { return value->type.is_float() ? value : ir::cast(ir::kFloat32, value); }

ir::Expr apply(Call& c, std::string_view function, std::vector<ir::Expr> operands) {
  const ir::Type type = operands[0]->type;
  return ir::call(type, std::string(function), std::move(operands), c.py.here());
}

Value math_function(Call& c, std::string_view name) {
  if (c.has("y")) {
    const auto [x, y] = unified(c.py, c["x"], c["y"]);
    return scalar(c.py, apply(c, name, {real(x), real(y)}));
  }
  const ir::Expr x = expr_of(c.py, c["x"]);
  const bool rounds = name == "floor" || name == "ceil" || name == "trunc" || name == "round" || name == "nearbyint";
  return rounds && !x->type.is_float() ? c["x"] : scalar(c.py, apply(c, name, {real(x)}));
}

/// The function of the IR that has the callee's name, less the underscores of an approximate form.
Value same_name(Call& c) {
  const std::string_view name = c.callee.builtin.name;
  return math_function(c, name.substr(name.find_first_not_of('_')));
}

Value round(Call& c) {
  const std::string mode = c.has("rounding_mode") ? c.text("rounding_mode") : "ties-to-even";
  if (mode != "ties-to-even" && mode != "ties-away-from-zero") {
    c.py.fail(fmt::format("the rounding mode '{}' must be 'ties-to-even' or 'ties-away-from-zero'", mode));
  }
  return math_function(c, mode == "ties-to-even" ? "nearbyint" : "round");
}

Value power(Call& c) {
  constexpr int64_t kMostFactors = 64;
  c.py.watch().took_number(c.py, c["y"]);
  const int64_t exponent = c["y"].integer().value_or(-1);
  if (exponent < 0 || exponent > kMostFactors) return math_function(c, "pow");
  Value result = exponent == 0 ? scalar(c.py, expr_of(c.py, 1, expr_of(c.py, c["x"])->type)) : c["x"];
  for (int64_t n = 1; n < exponent; ++n) result = combine(c.py, Op::Mul, result, c["x"]);
  return result;
}

Value absolute(Call& c) {
  if (c["x"].real()) return c.py.call(c.py.library("abs"), {{c["x"]}});
  const ir::Expr x = expr_of(c.py, c["x"]);
  if (x->type.is_float()) return math_function(c, "fabs");
  return x->type.code == ir::Type::Code::Int
             ? combine(c.py, Op::Max, c["x"], python::unary(c.py, Operator::Neg, c["x"]))
             : c["x"];
}

/// `1 / kDenominator(x)`, which a narrow float computes in float32 and rounds once.
template <ir::Expr (*kDenominator)(Call&, const ir::Expr&)>
Value reciprocal(Call& c) {
  const ir::Expr x = real(expr_of(c.py, c["x"]));
  const ir::Expr wide = ir::cast(common_type(x->type, ir::kFloat32), x);
  return scalar(c.py, ir::cast(x->type, ir::binary(Op::Div, expr_of(c.py, 1, wide->type), kDenominator(c, wide))));
}

ir::Expr root(Call& c, const ir::Expr& x) { return apply(c, "sqrt", {x}); }

ir::Expr logistic_denominator(Call& c, const ir::Expr& x) {
  return ir::binary(Op::Add, expr_of(c.py, 1, x->type), apply(c, "exp", {ir::unary(Op::Neg, x)}));
}

template <Op kOp>
Value compare_with_infinity(Call& c) {
  return combine(c.py, kOp, math_function(c, "fabs"), HUGE_VAL);
}

Value reinterpret(Call& c) {
  const bool is_reversed = !is_number(c["value"]);
  const Value spelling = c[is_reversed ? "value" : "dtype"];
  const ir::Expr value = expr_of(c.py, c[is_reversed ? "dtype" : "value"]);
  if (spelling.text() && *spelling.text() == "handle") return scalar(c.py, value);
  const ir::Type type = dtype_of(c.py, spelling, c.role("dtype")).type(c.py);
  if (type.bits != value->type.bits || type.is_bool() != value->type.is_bool()) {
    c.py.fail(fmt::format("{} cannot be reinterpreted as {}: the widths must match", to_string(value->type),
                          to_string(type)));
  }
  return scalar(c.py, ir::reinterpret(type, value, c.py.here()));
}

Value count_bits(Call& c) {
  const ir::Expr x = expr_of(c.py, c["x"]);
  if (!x->type.is_integer()) c.py.mismatch(c["x"], "an integer for " + c.callee.name);
  return scalar(c.py, ir::call(ir::kInt32, std::string(c.callee.builtin.name), {x}, c.py.here()));
}

/// Powers of two are made from their bits, and applied in two steps, so that every exponent that matters is exact.
Value scale_by_power_of_two(Call& c) {
  const ir::Expr x = real(expr_of(c.py, c["x"]));
  const Span span = c.py.here();
  const ir::Expr given = cast(ir::kInt64, expr_of(c.py, c["y"]));
  const ir::Expr exponent =
      binary(Op::Min, binary(Op::Max, given, constant(-2044, ir::kInt64, span)), constant(2046, ir::kInt64, span));
  const auto power = [&](const ir::Expr& n) {
    return ir::reinterpret(ir::kFloat64, (n + 1023) * (int64_t{1} << 52), span);
  };
  return scalar(c.py, cast(x->type, cast(ir::kFloat64, x) * power(exponent / 2) * power(exponent - exponent / 2)));
}

Value next_after(Call& c) {
  const auto [first, second] = unified(c.py, c["x"], c["y"]);
  const ir::Expr x = real(first);
  const ir::Expr y = real(second);
  const Span span = c.py.here();
  const ir::Type bits{ir::Type::Code::Int, x->type.bits};
  const ir::Expr zero = constant(0, x->type, span);
  const ir::Expr one = constant(1, bits, span);
  const ir::Expr grows = binary(Op::Eq, binary(Op::Lt, x, y), binary(Op::Lt, zero, x));
  const ir::Expr stepped =
      ir::reinterpret(x->type, ir::reinterpret(bits, x, span) + select(grows, one, unary(Op::Neg, one)), span);
  const ir::Expr least = apply(c, "copysign", {ir::reinterpret(x->type, one, span), y});
  const ir::Expr differs = binary(Op::Or, binary(Op::Lt, x, y), binary(Op::Lt, y, x));
  return scalar(
      c.py, select(differs, select(binary(Op::Eq, x, zero), least, stepped), select(binary(Op::Eq, x, y), y, x + y)));
}

/// Computed in float64 and rounded once, which no compiler fuses with its neighbours.
Value correctly_rounded(Call& c) {
  if (c.has("rounding_mode") && c.text("rounding_mode") != "rn")
    c.py.fail(c.callee.name + " with a rounding mode other than 'rn' is not supported");
  const ir::Type type = real(expr_of(c.py, c["x"]))->type;
  const auto wide = [&](std::string_view name) { return cast(ir::kFloat64, expr_of(c.py, c[name], type)); };
  const std::string_view name = c.callee.builtin.name.substr(std::string_view("ieee_").size());
  const ir::Expr x = wide("x");
  const ir::Expr one = expr_of(c.py, 1, ir::kFloat64);
  ir::Expr result;
  if (c.has("z")) {
    result = x * wide("y") + wide("z");
  } else if (c.has("y")) {
    result = binary(name == "add"   ? Op::Add
                    : name == "sub" ? Op::Sub
                    : name == "mul" ? Op::Mul
                                    : Op::Div,
                    x, wide("y"));
  } else {
    result = name == "fsqrt" ? root(c, x) : binary(Op::Div, one, name == "frcp" ? x : root(c, x));
  }
  return scalar(c.py, cast(type, result));
}

Value coordinates(Call& c) {
  std::vector<Value> digits = python::items_of(c.py, c["shape"]);
  Value rest = c["index"];
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    const Value extent = std::exchange(*digit, python::binary(c.py, Operator::Mod, rest, *digit));
    rest = python::binary(c.py, Operator::FloorDiv, rest, extent);
  }
  return c.py.list(std::move(digits));
}

ir::Expr itself(Call& /*c*/, const ir::Expr& x) { return x; }

constexpr Builtin kArithmeticNames[] = {
    {"reinterpret", "value dtype", reinterpret},
    {ir::kPopCount, "x", count_bits},
    {ir::kLeadingZeros, "x", count_bits},
    {"ldexp", "x y dtype?", scale_by_power_of_two},
    {"nextafter", "x y dtype?", next_after},
    {"fast_rcp", "x dtype?", reciprocal<itself>},
    {"ieee_add", "x y rounding_mode?", correctly_rounded},
    {"ieee_sub", "x y rounding_mode?", correctly_rounded},
    {"ieee_mul", "x y rounding_mode?", correctly_rounded},
    {"ieee_fdiv", "x y rounding_mode?", correctly_rounded},
    {"ieee_fmaf", "x y z rounding_mode?", correctly_rounded},
    {"ieee_frcp", "x rounding_mode?", correctly_rounded},
    {"ieee_fsqrt", "x rounding_mode?", correctly_rounded},
    {"ieee_frsqrt", "x", correctly_rounded},
    {"index_to_coordinates", "index shape", coordinates},
    {"ceildiv", "lhs rhs", ceildiv},
    {"cdiv", "lhs rhs", ceildiv},
    {"align_up", "x y",
     [](Call& c) { return python::binary(c.py, Operator::Mul, ceiling_division(c.py, c["x"], c["y"]), c["y"]); }},
    {"floordiv", "a b", named_operator<Operator::FloorDiv>},
    {"floormod", "a b", named_operator<Operator::Mod>},
    {"truncdiv", "a b", truncating<Op::Div>},
    {"truncmod", "a b", truncating<Op::Mod>},
    {"shift_left", "a b", named_operator<Operator::Shl>},
    {"shift_right", "a b", named_operator<Operator::Shr>},
    {"bitwise_and", "a b", named_operator<Operator::BitAnd>},
    {"bitwise_or", "a b", named_operator<Operator::BitOr>},
    {"bitwise_xor", "a b", named_operator<Operator::BitXor>},
    {"bitwise_not", "x", [](Call& c) { return python::unary(c.py, Operator::Invert, c["x"]); }},
    {"min", "a b", [](Call& c) { return extreme(c.py, Op::Min, c["a"], c["b"]); }},
    {"max", "a b", [](Call& c) { return extreme(c.py, Op::Max, c["a"], c["b"]); }},
    {"clamp", "dst min_val max_val",
     [](Call& c) { return extreme(c.py, Op::Min, extreme(c.py, Op::Max, c["dst"], c["min_val"]), c["max_val"]); }},
    {"if_then_else", "cond t f", [](Call& c) { return conditional(c, "cond", "t", "f"); }},
    {"Select", "condition true_value false_value",
     [](Call& c) { return conditional(c, "condition", "true_value", "false_value"); }},
    {"likely", "cond", [](Call& c) { return c["cond"]; }},
    {"cast", "value dtype round? sat? rbits?", cast},
    {"Cast", "dtype value", cast},
    {"infinity", "dtype", infinity},
    {"min_value", "dtype", limit<false>},
    {"max_value", "dtype", limit<true>},
    {"abs", "x dtype?", absolute},
    {"round", "x rounding_mode? dtype?", round},
    {"pow", "x y dtype?", power},
    {"rsqrt", "x dtype?", reciprocal<root>},
    {"sigmoid", "x dtype?", reciprocal<logistic_denominator>},
    {"isnan", "x", [](Call& c) { return combine(c.py, Op::Ne, c["x"], c["x"]); }},
    {"isinf", "x", compare_with_infinity<Op::Eq>},
    {"isfinite", "x", compare_with_infinity<Op::Lt>},
};

constexpr std::string_view kApproximations[] = {"__exp",   "__exp10", "__log", "__log2",
                                                "__log10", "__sin",   "__cos", "__tan"};

}  // namespace

std::span<const Builtin> arithmetic_names() {
  // The first entry of a name counts, so kArithmeticNames overrides the IR's own `round` and `pow`.
  static const std::vector<Builtin> kAll = [] {
    std::vector<Builtin> all(std::begin(kArithmeticNames), std::end(kArithmeticNames));
    for (const auto& [name, arity] : ir::kMathFunctions)
      all.push_back({name, arity == 1 ? "x dtype?" : "x y dtype?", same_name});
    for (const std::string_view name : kApproximations) all.push_back({name, "x dtype?", same_name});
    return all;
  }();
  return kAll;
}

}  // namespace tw::language
