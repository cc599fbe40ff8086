#include "compiler/ir/expr.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

#include "compiler/ir/integer.h"
#include "compiler/source/error.h"

namespace tw::ir {
namespace {

Expr make(ExprNode node) { return Expr(std::make_shared<const ExprNode>(std::move(node))); }

const Span& first_span(const Span& given, const Expr& operand) { return given ? given : operand->span; }

bool is_uint64(Type type) { return type.code == Type::Code::UInt && type.bits == 64; }

std::optional<int64_t> fold_integers(Op op, Type type, int64_t a, int64_t b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (op) {
    case Op::Add: return x + y;
    case Op::Sub: return x - y;
    case Op::Mul: return x * y;
    case Op::BitAnd: return a & b;
    case Op::BitOr: return a | b;
    case Op::BitXor: return a ^ b;
    case Op::Eq: return a == b;
    case Op::Ne: return a != b;
    default: break;
  }
  if (is_uint64(type) && (a < 0 || b < 0)) return std::nullopt;
  const bool divisible = b != 0 && (b != -1 || a != INT64_MIN);
  const bool shiftable = b >= 0 && b < type.bits;
  switch (op) {
    case Op::Div: return divisible ? std::optional(a / b) : std::nullopt;
    case Op::Mod: return divisible ? std::optional(a % b) : std::nullopt;
    case Op::FloorDiv: return divisible ? std::optional(floor_div(a, b)) : std::nullopt;
    case Op::FloorMod: return divisible ? std::optional(floor_mod(a, b)) : std::nullopt;
    case Op::Shl: return shiftable ? std::optional<int64_t>(x << b) : std::nullopt;
    case Op::Shr: return shiftable ? std::optional(a >> b) : std::nullopt;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    default: return std::nullopt;
  }
}

std::optional<double> fold_floats(Op op, double a, double b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    default: return std::nullopt;
  }
}

/// The operand that an integer or bool operation comes to when the other is an identity or absorbs it.
Expr drop_identity(Op op, const Expr& a, const Expr& b) {
  switch (op) {
    case Op::Add:
    case Op::BitOr:
    case Op::BitXor: return is_int(a, 0) ? b : is_int(b, 0) ? a : Expr();
    case Op::Sub:
    case Op::Shl:
    case Op::Shr: return is_int(b, 0) ? a : Expr();
    case Op::Mul:
    case Op::And: return is_int(a, 1) || is_int(b, 0) ? b : is_int(b, 1) || is_int(a, 0) ? a : Expr();
    case Op::Or: return is_int(a, 0) || is_int(b, 1) ? b : is_int(b, 0) || is_int(a, 1) ? a : Expr();
    case Op::Div:
    case Op::FloorDiv: return is_int(b, 1) ? a : Expr();
    case Op::Mod:
    case Op::FloorMod: return is_int(b, 1) ? int_constant(0, a->type, a->span) : Expr();
    default: return {};
  }
}

Expr widened(Op op, const Expr& a, const Expr& b) {
  const Type type = a->type.bits >= b->type.bits ? a->type : b->type;
  return binary(op, cast(type, a), cast(type, b));
}

}  // namespace

Expr int_constant(int64_t value, Type type, Span span) {
  return make({.op = Op::Int, .type = type, .int_value = wrap_to(type, value), .span = std::move(span)});
}

Expr float_constant(double value, Type type, Span span) {
  return make({.op = Op::Float, .type = type, .float_value = round_to(type, value), .span = std::move(span)});
}

Expr constant(double value, Type type, const Span& span) {
  const Type element = type.element();
  return broadcast(
      type.is_float() ? float_constant(value, element, span) : int_constant(static_cast<int64_t>(value), element, span),
      type.lanes);
}

Expr index_constant(int64_t value, Span span) {
  return int_constant(value, wrap_to(kInt32, value) == value ? kInt32 : kInt64, std::move(span));
}

Expr variable(std::string name, Type type, Span span) {
  return make({.op = Op::Var, .type = type, .name = std::move(name), .span = std::move(span)});
}

Expr cast(Type type, const Expr& value, const Span& span) {
  if (value->type == type) return value;
  const Span& place = first_span(span, value);
  if (value->op == Op::Broadcast) return broadcast(cast(type.element(), value->args[0], span), type.lanes);
  if (value->op == Op::Int) {
    const int64_t number = value->int_value;
    if (!type.is_float()) return int_constant(number, type, place);
    const double real = is_uint64(value->type) ? static_cast<double>(static_cast<uint64_t>(number)) : number;
    return float_constant(real, type, place);
  }
  if (value->op == Op::Float) {
    const double real = value->float_value;
    if (type.is_float()) return float_constant(real, type, place);
    if (type.is_bool()) return int_constant(real != 0 ? 1 : 0, type, place);
    if (std::abs(real) < 0x1p63) return int_constant(static_cast<int64_t>(real), type, place);
  }
  return make({.op = Op::Cast, .type = type, .args = {value}, .span = place});
}

Expr unary(Op op, const Expr& value, const Span& span) {
  const Span& place = first_span(span, value);
  if (value->op == Op::Float && op == Op::Neg) return float_constant(-value->float_value, value->type, place);
  if (value->op == Op::Int) {
    const auto bits = static_cast<uint64_t>(value->int_value);
    return int_constant(op == Op::Neg ? -bits : op == Op::Not ? bits ^ 1 : ~bits, value->type, place);
  }
  return make({.op = op, .type = value->type, .args = {value}, .span = place});
}

Expr binary(Op op, const Expr& a, const Expr& b, const Span& span) {
  if (a->type != b->type) {
    throw std::logic_error(fmt::format("operands of types {} and {}", to_string(a->type), to_string(b->type)));
  }
  const Span& place = first_span(span, a->span ? a : b);
  const Type type = is_comparison(op) ? kBool.with_lanes(a->type.lanes) : a->type;
  if (a->op == Op::Int && b->op == Op::Int) {
    if (const auto value = fold_integers(op, a->type, a->int_value, b->int_value)) {
      return int_constant(*value, type, place);
    }
  }
  if (a->op == Op::Float && b->op == Op::Float) {
    if (const auto value = fold_floats(op, a->float_value, b->float_value)) return float_constant(*value, type, place);
  }
  if (Expr kept = drop_identity(op, a, b)) return kept;
  return make({.op = op, .type = type, .args = {a, b}, .span = place});
}

Expr select(const Expr& condition, const Expr& then, const Expr& otherwise, const Span& span) {
  if (then->type != otherwise->type) throw std::logic_error("the arms of a select differ in type");
  if (const auto known = as_int(condition)) return *known != 0 ? then : otherwise;
  return make(
      {.op = Op::Select, .type = then->type, .args = {condition, then, otherwise}, .span = first_span(span, then)});
}

Expr broadcast(const Expr& value, int lanes) {
  if (value->type.lanes == lanes) return value;
  return make({.op = Op::Broadcast, .type = value->type.with_lanes(lanes), .args = {value}, .span = value->span});
}

Expr pack(std::vector<Expr> lanes) {
  if (lanes.size() == 1) return lanes[0];
  const Expr first = lanes.at(0);
  const Type type = first->type.with_lanes(static_cast<int>(lanes.size()));
  return make({.op = Op::Pack, .type = type, .args = std::move(lanes), .span = first->span});
}

Expr extract(const Expr& vector, int lane) {
  if (!vector->type.is_vector()) return vector;
  if (vector->op == Op::Broadcast) return vector->args[0];
  if (vector->op == Op::Pack) return vector->args.at(lane);
  return make(
      {.op = Op::Extract, .type = vector->type.element(), .args = {vector}, .int_value = lane, .span = vector->span});
}

Expr load(Buffer buffer, std::vector<Expr> indices, Span span, int lanes) {
  const Type type = buffer->type.with_lanes(buffer->type.lanes * lanes);
  return make(
      {.op = Op::Load, .type = type, .args = std::move(indices), .buffer = std::move(buffer), .span = std::move(span)});
}

Expr address(Buffer buffer, std::vector<Expr> indices, Span span) {
  return make({.op = Op::Address,
               .type = kPointer,
               .args = std::move(indices),
               .buffer = std::move(buffer),
               .span = std::move(span)});
}

Expr call(Type type, std::string name, std::vector<Expr> args, Span span) {
  return make(
      {.op = Op::Call, .type = type, .args = std::move(args), .name = std::move(name), .span = std::move(span)});
}

Expr with_args(const Expr& expr, std::vector<Expr> args) {
  if (args == expr->args) return expr;
  switch (expr->op) {
    case Op::Cast: return cast(expr->type.with_lanes(args[0]->type.lanes), args[0], expr->span);
    case Op::Neg:
    case Op::Not:
    case Op::BitNot: return unary(expr->op, args[0], expr->span);
    case Op::Select: return select(args[0], args[1], args[2], expr->span);
    case Op::Load: return load(expr->buffer, std::move(args), expr->span, expr->type.lanes / expr->buffer->type.lanes);
    case Op::Address: return address(expr->buffer, std::move(args), expr->span);
    case Op::Call: return call(expr->type, expr->name, std::move(args), expr->span);
    case Op::Broadcast: return broadcast(args[0], expr->type.lanes);
    case Op::Pack: return pack(std::move(args));
    case Op::Extract: return extract(args[0], static_cast<int>(expr->int_value));
    default: return binary(expr->op, args.at(0), args.at(1), expr->span);
  }
}

Expr operator+(const Expr& a, const Expr& b) { return widened(Op::Add, a, b); }
Expr operator-(const Expr& a, const Expr& b) { return widened(Op::Sub, a, b); }
Expr operator*(const Expr& a, const Expr& b) { return widened(Op::Mul, a, b); }
Expr operator/(const Expr& a, const Expr& b) { return widened(Op::FloorDiv, a, b); }
Expr operator%(const Expr& a, const Expr& b) { return widened(Op::FloorMod, a, b); }
Expr operator+(const Expr& a, int64_t b) { return a + index_constant(b, a->span); }
Expr operator-(const Expr& a, int64_t b) { return a - index_constant(b, a->span); }
Expr operator*(const Expr& a, int64_t b) { return a * index_constant(b, a->span); }
Expr operator/(const Expr& a, int64_t b) { return a / index_constant(b, a->span); }
Expr operator%(const Expr& a, int64_t b) { return a % index_constant(b, a->span); }
Expr less(const Expr& a, const Expr& b) { return widened(Op::Lt, a, b); }
Expr less(const Expr& a, int64_t b) { return less(a, index_constant(b, a->span)); }
Expr equals(const Expr& a, int64_t b) { return widened(Op::Eq, a, index_constant(b, a->span)); }
Expr both(const Expr& a, const Expr& b) { return binary(Op::And, a, b); }

Expr in_bounds(const Buffer& buffer, const std::vector<Expr>& indices) {
  Expr inside = int_constant(1, kBool, buffer->span);
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    const Expr& index = indices[axis];
    inside = both(inside, widened(Op::Le, index_constant(0, index->span), index));
    inside = both(inside, less(index, buffer->shape[axis]));
  }
  return inside;
}

std::optional<int64_t> as_int(const Expr& expr) {
  return expr->op == Op::Int ? std::optional(expr->int_value) : std::nullopt;
}

bool is_int(const Expr& expr, int64_t value) { return expr->op == Op::Int && expr->int_value == value; }

bool is_comparison(Op op) { return op == Op::Eq || op == Op::Ne || op == Op::Lt || op == Op::Le; }

bool equal(const Expr& a, const Expr& b) {
  if (a == b) return true;
  return a->op == b->op && a->op != Op::Var && a->type == b->type && a->int_value == b->int_value &&
         std::bit_cast<uint64_t>(a->float_value) == std::bit_cast<uint64_t>(b->float_value) && a->name == b->name &&
         a->buffer == b->buffer &&
         std::ranges::equal(a->args, b->args, [](const Expr& x, const Expr& y) { return equal(x, y); });
}

Buffer make_buffer(std::string name, Type type, const std::vector<int64_t>& shape, Scope scope, const Span& span) {
  std::vector<Expr> sizes;
  sizes.reserve(shape.size());
  for (const int64_t size : shape) sizes.push_back(index_constant(size, span));
  return std::make_shared<const BufferNode>(BufferNode{std::move(name), type, std::move(sizes), scope, span});
}

std::vector<int64_t> static_shape(const Buffer& buffer) {
  std::vector<int64_t> shape;
  for (const Expr& size : buffer->shape) {
    if (size->op != Op::Int) throw Error(buffer->span, fmt::format("the shape of '{}' must be static", buffer->name));
    shape.push_back(size->int_value);
  }
  return shape;
}

int64_t element_count(const Buffer& buffer) { return product(static_shape(buffer)); }

int64_t byte_size(const Buffer& buffer) { return element_count(buffer) * buffer->type.bytes(); }

}  // namespace tw::ir
