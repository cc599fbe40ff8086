#include "compiler/python/operators.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/python/classes.h"
#include "compiler/python/containers.h"
#include "compiler/python/format.h"
#include "compiler/python/interpreter.h"

namespace tw::python {
namespace {

using enum Operator;

template <class Ordered>
std::optional<Value> order(Operator op, const Ordered& a, const Ordered& b) {
  switch (op) {
    case Lt: return a < b;
    case Le: return a <= b;
    case Gt: return a > b;
    case Ge: return a >= b;
    default: return std::nullopt;
  }
}

/// A number with no rounding: a long double holds every integer of 64 bits.
long double exact(Value number) {
  return number.is_float() ? *number.real() : static_cast<long double>(*number.integer());
}

double floor_divide(double a, double b) {
  const double rest = std::fmod(a, b);
  const double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  if (quotient == 0) return std::copysign(0.0, a / b);
  return std::floor(quotient) + (quotient - std::floor(quotient) > 0.5 ? 1 : 0);
}

/// `a / b`, rounded once. `b` is not 0.
double true_divide(__int128 a, __int128 b) {
  const auto size = [](__int128 number) { return static_cast<uint64_t>(number < 0 ? -number : number); };
  const int shift = 62 + std::countl_zero(size(a));
  const __int128 scaled = __int128{size(a)} << shift;
  const double quotient = std::ldexp(static_cast<double>(scaled / size(b) | (scaled % size(b) != 0 ? 1 : 0)), -shift);
  return (a < 0) != (b < 0) ? -quotient : quotient;
}

std::optional<Value> on_floats(Interpreter& py, Operator op, double a, double b) {
  if ((b == 0 && (op == Div || op == FloorDiv || op == Mod)) || (op == Pow && a == 0 && b < 0)) {
    py.fail("division by zero");
  }
  const auto remainder = [&] {
    const double rest = std::fmod(a, b);
    return rest == 0 ? std::copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
  };
  switch (op) {
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case Div: return a / b;
    case FloorDiv: return floor_divide(a, b);
    case Mod: return remainder();
    case Pow: {
      const double result = std::pow(a, b);
      if (std::isfinite(result) || !std::isfinite(a) || !std::isfinite(b)) return result;
      py.fail(std::isnan(result) ? "the power is a complex number" : "the power is too large for a float");
    }
    default: return std::nullopt;
  }
}

int64_t power(Interpreter& py, __int128 base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = checked(py, result * base);
    if (exponent > 1) base = checked(py, base * base);
  }
  return result;
}

std::optional<Value> on_integers(Interpreter& py, Operator op, int64_t left, int64_t right) {
  if (op == Pow && right < 0) return on_floats(py, op, left, right);
  if (right == 0 && (op == Div || op == FloorDiv || op == Mod)) py.fail("division by zero");
  if (right < 0 && (op == Shl || op == Shr)) py.fail("the shift count is negative");
  const __int128 a = left;
  const __int128 b = right;
  const auto quotient = [&] { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); };
  switch (op) {
    case Add: return checked(py, a + b);
    case Sub: return checked(py, a - b);
    case Mul: return checked(py, a * b);
    case Div: return true_divide(a, b);
    case FloorDiv: return checked(py, quotient());
    case Mod: return checked(py, a - quotient() * b);
    case Pow: return power(py, a, right);
    case Shl: return checked(py, a * (__int128{1} << std::min<int64_t>(right, 64)));
    case Shr: return left >> std::min<int64_t>(right, 63);
    case BitAnd: return left & right;
    case BitOr: return left | right;
    case BitXor: return left ^ right;
    default: return order(op, left, right);
  }
}

std::optional<Value> on_sequences(Interpreter& py, Operator op, const Sequence& a, const Sequence& b) {
  if (op == Add) {
    py.reserve(b.items.size(), sizeof(Value));
    auto* sum = py.sequence(a.items, a.is_tuple).as<Sequence>();
    sum->items.insert(sum->items.end(), b.items.begin(), b.items.end());
    return sum;
  }
  const auto by_size = order(op, a.items.size(), b.items.size());
  for (size_t n = 0; by_size && n < std::min(a.items.size(), b.items.size()); ++n) {
    const Interpreter::Step step(py);
    if (!equal(py, a.items[n], b.items[n])) return binary(py, op, a.items[n], b.items[n]);
  }
  return by_size;
}

std::optional<Value> on_tables(Interpreter& py, Operator op, const Table& a, const Table& b) {
  if (op != BitOr && !a.is_set()) return std::nullopt;
  if (const auto by_size = order(op, a.entries().size(), b.entries().size())) {
    const auto [part, whole] = op == Lt || op == Le ? std::pair(&a, &b) : std::pair(&b, &a);
    const auto is_shared = [&py, whole = whole](const Table::Entry& entry) {
      return whole->find(py, entry.key).has_value();
    };
    return py.truth(*by_size) && std::ranges::all_of(part->entries(), is_shared);
  }
  if (op != BitOr && op != BitAnd && op != BitXor && op != Sub) return std::nullopt;
  auto* result = py.make<Table>(a.is_set());
  for (const auto& [key, value] : a.entries()) {
    if (op == BitOr || b.find(py, key).has_value() == (op == BitAnd)) result->set_item(py, key, value);
  }
  if (op == BitAnd || op == Sub) return result;
  for (const auto& [key, value] : b.entries()) {
    if (op == BitOr || !a.find(py, key)) result->set_item(py, key, value);
  }
  return result;
}

template <class Container>
Container repeated(Interpreter& py, const Container& part, int64_t count) {
  Container whole;
  if (part.empty() || count <= 0) return whole;
  py.reserve(count, part.size() * sizeof(part[0]));
  for (int64_t n = 0; n < count; ++n) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

std::optional<Value> repeat(Interpreter& py, Value part, Value times) {
  const auto count = times.object() ? times.object()->index() : times.integer();
  if (!count) return std::nullopt;
  if (const std::string* text = part.text()) return py.string(repeated(py, *text, *count));
  if (const auto* list = part.as<Sequence>()) return py.sequence(repeated(py, list->items, *count), list->is_tuple);
  return std::nullopt;
}

bool contains(Interpreter& py, Value container, Value item) {
  if (const auto* table = container.as<Table>()) return table->find(py, item).has_value();
  if (const std::string* text = container.text()) {
    const std::string& part = py.to_text(item, "the left side of 'in'");
    py.spend_on_search(*text, part);
    return text->find(part) != std::string::npos;
  }
  if (const auto* range = container.as<Range>(); range && item.integer()) {
    const __int128 offset = __int128{*item.integer()} - range->start;
    return offset % range->step == 0 && offset / range->step >= 0 && offset / range->step < range->size;
  }
  item = item.with_formula(nullptr);  // The answer gets a formula as a whole.
  return std::ranges::any_of(items_of(py, container),
                             [&](Value known) { return known.is(item) || py.truth(binary(py, Eq, item, known)); });
}

std::optional<Value> on_builtin_types(Interpreter& py, Operator op, Value left, Value right) {
  if (op == Eq || op == Ne) return equal(py, left.with_formula(nullptr), right.with_formula(nullptr)) == (op == Eq);
  if (left.text()) py.spend(left.text()->size() / 16);
  if (op == Is || op == IsNot) return left.is(right) == (op == Is);
  if (op == In || op == NotIn) return contains(py, right, left) == (op == In);
  if (left.integer() && right.integer()) {
    const auto result = on_integers(py, op, *left.integer(), *right.integer());
    const bool logical = left.is_bool() && right.is_bool() && (op == BitAnd || op == BitOr || op == BitXor);
    return logical ? Value(*result->integer() != 0) : result;
  }
  if (left.real() && right.real()) {
    const auto ordered = order(op, exact(left), exact(right));
    return ordered ? ordered : on_floats(py, op, *left.real(), *right.real());
  }
  if (op == Mul) return left.text() || left.as<Sequence>() ? repeat(py, left, right) : repeat(py, right, left);
  if (left.text() && op == Mod) return py.string(format_with_percent(py, *left.text(), right));
  if (left.text() && right.text()) {
    return op == Add ? py.string(*left.text() + *right.text()) : order(op, *left.text(), *right.text());
  }
  if (left.type_name() != right.type_name()) return std::nullopt;
  if (const auto* sequence = left.as<Sequence>()) return on_sequences(py, op, *sequence, *right.as<Sequence>());
  if (const auto* table = left.as<Table>()) return on_tables(py, op, *table, *right.as<Table>());
  return std::nullopt;
}

}  // namespace

int64_t checked(Interpreter& py, __int128 value) {
  if (value < INT64_MIN || value > INT64_MAX) py.fail("the integer is past the limit of 64 bits");
  return static_cast<int64_t>(value);
}

bool equal(Interpreter& py, Value left, Value right) {
  const Interpreter::Step step(py);
  if (left.text()) py.spend(left.text()->size() / 16);
  if ((left.formula() || right.formula()) && left.real() && right.real()) {
    return py.truth(py.watch().combined(py, Eq, left, right, exact(left) == exact(right)));
  }
  if (left.is(right)) return true;
  if (left.real() && right.real()) return exact(left) == exact(right);
  for (const Value side : {left, right}) {
    if (side.object()) side.object()->require_known(py);
  }
  if (!left.object() || !right.object() || left.type_name() != right.type_name()) return false;
  if (const auto* table = left.as<Table>()) {
    const auto* other = right.as<Table>();
    return table->entries().size() == other->entries().size() &&
           std::ranges::all_of(table->entries(), [&](const Table::Entry& entry) {
             const auto value = other->find(py, entry.key);
             return value && equal(py, entry.value, *value);
           });
  }
  if (const auto* a = left.as<Range>(), *b = right.as<Range>(); a && b) {
    return a->size == b->size && (a->size == 0 || (a->start == b->start && (a->size == 1 || a->step == b->step)));
  }
  if (const auto* a = left.as<Slice>(), *b = right.as<Slice>(); a && b) {
    return equal(py, a->start, b->start) && equal(py, a->stop, b->stop) && equal(py, a->step, b->step);
  }
  if (const auto fields = fields_of(py, left)) {
    return left.as<UserObject>()->parent == right.as<UserObject>()->parent &&
           std::ranges::equal(fields->keywords, fields_of(py, right)->keywords,
                              [&](const auto& a, const auto& b) { return equal(py, a.second, b.second); });
  }
  const auto* sequence = left.as<Sequence>();
  return sequence && std::ranges::equal(sequence->items, right.as<Sequence>()->items,
                                        [&](Value a, Value b) { return equal(py, a, b); });
}

Value unary(Interpreter& py, Operator op, Value operand) {
  if (Object* object = operand.object()) {
    if (const auto result = object->operate(py, op, operand, {})) return *result;
  }
  if (op == Not) return !py.truth(operand);
  if (operand.formula()) return binary(py, op == Pos ? Add : Sub, op == Invert ? -1 : 0, operand);
  if (const auto number = operand.integer())
    return op == Neg ? checked(py, -__int128{*number}) : op == Pos ? *number : ~*number;
  if (operand.is_float() && op != Invert) return op == Neg ? -*operand.real() : *operand.real();
  py.fail(fmt::format("'{}' does not apply to {}", spelling(op), operand.type_name()));
}

Value binary(Interpreter& py, Operator op, Value left, Value right) {
  for (Object* object : {left.object(), right.object()}) {
    if (!object) continue;
    if (const auto result = object->operate(py, op, left, right)) return *result;
  }
  if (const auto result = on_builtin_types(py, op, left, right))
    return py.watch().combined(py, op, left, right, *result);
  py.fail(fmt::format("'{}' does not apply to {} and {}", spelling(op), left.type_name(), right.type_name()));
}

}  // namespace tw::python
