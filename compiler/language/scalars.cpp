#include "compiler/language/scalars.h"

#include <fmt/core.h>

#include "compiler/language/dtype.h"
#include "compiler/language/sizes.h"

namespace tw::language {
namespace {

using ir::Op;
using ir::Type;
using python::Operator;

class Scalar final : public DeviceScalar {
 public:
  Scalar(ir::Expr expr, size_t block) : expr_(std::move(expr)), block_(block) {}

  Type type() const override { return expr_->type; }
  ir::Expr read(Interpreter& /*py*/) const override { return expr_; }
  bool is_live(Interpreter& py) const override {
    return builder_of(py).is_open(block_) && builder_of(py).is_live(expr_);
  }
  std::optional<int64_t> index() const override { return ir::as_int(expr_); }
  std::string repr() const override { return index() ? std::to_string(*index()) : DeviceScalar::repr(); }

 private:
  ir::Expr expr_;
  size_t block_;
};

constexpr Builtin kAsType{"astype", "dtype",
                          [](Call& c) { return scalar(c.py, expr_of(c.py, c.callee.self, type_argument(c))); }};

constexpr std::pair<Operator, Op> kOperations[] = {{Operator::Add, Op::Add},
                                                   {Operator::Sub, Op::Sub},
                                                   {Operator::Mul, Op::Mul},
                                                   {Operator::Div, Op::Div},
                                                   {Operator::FloorDiv, Op::FloorDiv},
                                                   {Operator::Mod, Op::FloorMod},
                                                   {Operator::Shl, Op::Shl},
                                                   {Operator::Shr, Op::Shr},
                                                   {Operator::BitAnd, Op::BitAnd},
                                                   {Operator::BitOr, Op::BitOr},
                                                   {Operator::BitXor, Op::BitXor},
                                                   {Operator::Eq, Op::Eq},
                                                   {Operator::Ne, Op::Ne},
                                                   {Operator::Lt, Op::Lt},
                                                   {Operator::Le, Op::Le}};

/// The operation that does the same on bools, if one does.
std::optional<Op> on_bools(Op op) {
  if (op == Op::BitAnd || op == Op::Min) return Op::And;
  if (op == Op::BitOr || op == Op::Max) return Op::Or;
  if (op == Op::BitXor || op == Op::Ne) return Op::Ne;
  return std::nullopt;
}

Value scalar_unary(Interpreter& py, Operator op, Value operand) {
  const ir::Expr value = expr_of(py, operand);
  const Span span = py.here();
  if (op == Operator::Not || (op == Operator::Invert && value->type.is_bool())) {
    return scalar(py, ir::unary(Op::Not, ir::cast(ir::kBool, value, span), span));
  }
  if (op == Operator::Invert && value->type.is_float()) py.mismatch(operand, "an integer after '~'");
  const ir::Expr number = value->type.is_bool() ? ir::cast(ir::kInt32, value, span) : value;
  return scalar(py, op == Operator::Pos ? number : ir::unary(op == Operator::Neg ? Op::Neg : Op::BitNot, number, span));
}

}  // namespace

bool DeviceScalar::truth(Interpreter& py) const {
  if (const auto known = ir::as_int(ir::cast(ir::kBool, read(py)))) return *known != 0;
  py.fail("a device value has no truth value while compiling",
          "use T.if_then_else, T.min or T.max, or make this function a @T.macro");
}

std::optional<Value> DeviceScalar::attribute(Interpreter& py, const std::string& name) {
  if (name == "dtype") return dtype_value(py, type());
  if (name == "value" && index()) return *index();
  if (name == kAsType.name) return py.make<python::Native>(kAsType, "", this);
  return std::nullopt;
}

std::optional<Value> DeviceScalar::operate(Interpreter& py, Operator op, Value left, Value right) {
  if (op >= Operator::Neg) return scalar_unary(py, op, left);
  if (!is_number(left) || !is_number(right)) return std::nullopt;
  if (op == Operator::Pow) py.fail("'**' on a device value is not supported", "use T.pow");
  if (op == Operator::Div && !common_type(expr_of(py, left)->type, expr_of(py, right)->type).is_float()) {
    py.fail("'/' on two device integers is ambiguous", "use '//', or cast one side to a float type");
  }
  if (op == Operator::Gt || op == Operator::Ge) return combine(py, op == Operator::Gt ? Op::Lt : Op::Le, right, left);
  for (const auto& [spelled, meant] : kOperations) {
    if (op == spelled) return combine(py, meant, left, right);
  }
  return std::nullopt;
}

Value scalar(Interpreter& py, const ir::Expr& expr, size_t block) {
  return py.make<Scalar>(builder_of(py).checked(expr), block);
}

bool is_number(Value value) { return value.real() || value.as<DeviceScalar>(); }

ir::Expr expr_of(Interpreter& py, Value value) {
  if (const auto* held = value.as<DeviceScalar>()) return builder_of(py).checked(held->read(py));
  if (value.formula()) return watched_expr(py, value);
  if (value.is_bool()) return ir::int_constant(*value.integer(), ir::kBool, py.here());
  if (value.is_float()) return ir::float_constant(*value.real(), ir::kFloat32, py.here());
  if (!value.integer()) py.mismatch(value, "a number");
  return ir::index_constant(*value.integer(), py.here());
}

ir::Expr expr_of(Interpreter& py, Value value, Type type) {
  const ir::Expr exact =
      value.is_float() ? ir::float_constant(*value.real(), ir::kFloat64, py.here()) : expr_of(py, value);
  return exact->type == type ? exact : ir::cast(type, exact, py.here());
}

ir::Expr index_of(Interpreter& py, Value value, std::string_view role) {
  ir::Expr index = is_number(value) ? expr_of(py, value) : ir::Expr();
  if (!index || index->type.is_float()) py.mismatch(value, fmt::format("an integer for {}", role));
  return index->type.is_index() ? index : ir::cast(index->type.bits < 32 ? ir::kInt32 : ir::kInt64, index);
}

Type common_type(Type a, Type b) {
  const auto rank = [](Type type) {
    const int family = type.code == Type::Code::Float    ? 4
                       : type.code == Type::Code::BFloat ? 3
                       : type.is_float()                 ? 2
                       : type.is_integer()               ? 1
                                                         : 0;
    return std::tuple(family, type.bits, type.code == Type::Code::UInt);
  };
  return rank(a) >= rank(b) ? a : b;
}

std::pair<ir::Expr, ir::Expr> unified(Interpreter& py, Value a, Value b) {
  const ir::Expr first = expr_of(py, a);
  const ir::Expr second = expr_of(py, b);
  const Type type = common_type(first->type, second->type);
  return {ir::cast(type, first), ir::cast(type, second)};
}

Value combine(Interpreter& py, Op op, Value left, Value right) {
  auto [a, b] = unified(py, left, right);
  if (a->type.is_bool() && on_bools(op)) {
    op = *on_bools(op);
  } else if (a->type.is_bool() && op != Op::Eq) {
    a = ir::cast(ir::kInt32, a);
    b = ir::cast(ir::kInt32, b);
  }
  const bool divides = op == Op::FloorDiv || op == Op::FloorMod || op == Op::Mod;
  if (a->type.is_float() && (divides || (op >= Op::BitAnd && op <= Op::Shr))) {
    py.fail(fmt::format("this operation takes integers, not {}", ir::to_string(a->type)));
  }
  if ((divides || op == Op::Div) && ir::is_int(b, 0)) py.fail("division by zero");
  if (const auto count = ir::as_int(b);
      count && (op == Op::Shl || op == Op::Shr) && (*count < 0 || *count >= a->type.bits)) {
    py.fail(fmt::format("cannot shift a value of type {} by {} bits", ir::to_string(a->type), *count));
  }
  return scalar(py, ir::binary(op, a, b, py.here()));
}

Value select(Interpreter& py, const ir::Expr& condition, Value then, Value otherwise) {
  const auto [a, b] = unified(py, then, otherwise);
  return scalar(py, ir::select(condition, a, b, py.here()));
}

ir::Expr ceiling_quotient(const ir::Expr& dividend, const ir::Expr& divisor, const Span& span) {
  const bool is_static = ir::as_int(dividend) && ir::as_int(divisor);
  if (dividend->type.code == Type::Code::UInt || (!is_static && ir::as_int(divisor).value_or(0) > 0)) {
    const ir::Expr slack = ir::binary(Op::Sub, divisor, ir::int_constant(1, divisor->type, span), span);
    return ir::binary(Op::FloorDiv, ir::binary(Op::Add, dividend, slack, span), divisor, span);
  }
  return ir::unary(Op::Neg, ir::binary(Op::FloorDiv, ir::unary(Op::Neg, dividend, span), divisor, span), span);
}

}  // namespace tw::language
