#include "compiler/python/builtins.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "compiler/python/classes.h"
#include "compiler/python/containers.h"
#include "compiler/python/format.h"
#include "compiler/python/interpreter.h"
#include "compiler/python/operators.h"
#include "compiler/python/postponed_error.h"
#include "compiler/python/unicode.h"

namespace tw::python {
namespace {

std::vector<Value> items(Call& c, std::string_view parameter = "iterable") {
  return c.has(parameter) ? items_of(c.py, c[parameter]) : std::vector<Value>();
}

bool less(Interpreter& py, Value a, Value b) {
  py.spend(1);
  return py.truth(binary(py, Operator::Lt, a, b));
}

Value key_of(Call& c, Value item) { return c["key"].is_none() ? item : c.py.call(c["key"], {{item}}); }

template <bool kLargest>
Value extreme(Call& c) {
  const auto& given = c.rest.positional;
  std::optional<Value> best;
  Value best_key;
  for (const Value item : given.size() == 1 ? items_of(c.py, given[0]) : given) {
    const Value key = key_of(c, item);
    if (best && !(kLargest ? less(c.py, best_key, key) : less(c.py, key, best_key))) continue;
    best = item;
    best_key = key;
  }
  if (!best && !c.has("default")) c.py.fail(c.callee.name + " of nothing");
  return best.value_or(c["default"]);
}

/// A number in a string, without its spaces, sign and underscores.
struct Numeral {
  explicit Numeral(Call& c) : digits(c.text("x")) {
    constexpr const char* kSpaces = " \t\n\r\f\v";
    digits.erase(digits.find_last_not_of(kSpaces) + 1).erase(0, digits.find_first_not_of(kSpaces));
    is_negative = digits.starts_with('-');
    if (is_negative || digits.starts_with('+')) digits.erase(0, 1);
    std::erase(digits, '_');
  }

  template <class Number, class... Base>
  Number size(Call& c, Base... base) const {
    Number number{};
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base...);
    if (error != std::errc() || end != digits.data() + digits.size() || digits.starts_with('-')) {
      c.py.fail(fmt::format("{} is not a valid {}", repr(c.py, c["x"]), c.callee.name));
    }
    return number;
  }

  std::string digits;
  bool is_negative;
};

Value to_int(Call& c) {
  if (c["x"].formula() && !c["x"].is_bool()) return c["x"];
  if (!c["x"].text()) return !c.has("x") ? 0 : c["x"].is_float() ? whole_number(c.py, c.real("x")) : c.integer("x");
  Numeral numeral(c);
  int64_t base = c.integer("base", 10);
  if (base < 0 || base == 1 || base > 36) c.py.fail("the base must be 0, or from 2 to 36");
  const int letter = numeral.digits.starts_with('0') ? numeral.digits[1] | 0x20 : 0;
  const int written = letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
  if (base == 0) base = written;
  if (base == written && written != 10) numeral.digits.erase(0, 2);
  const __int128 size = numeral.size<uint64_t>(c, static_cast<int>(base));
  return checked(c.py, numeral.is_negative ? -size : size);
}

Value to_float(Call& c) {
  if (!c["x"].text()) return c.has("x") ? c.real("x") : 0.0;
  const Numeral numeral(c);
  return std::copysign(numeral.size<double>(c), numeral.is_negative ? -1 : 1);
}

/// Rounds the decimal digits of a whole or real number, with ties to even. `digits` is negative for tens and above.
std::string rounded_text(Value number, int digits) {
  if (digits >= 0) return fmt::format("{:.{}f}", *number.real(), digits);
  std::string text =
      number.is_float() ? fmt::format("{:.0f}", std::trunc(*number.real())) : std::to_string(*number.integer());
  const std::string sign = text.starts_with('-') ? "-" : "";
  text.replace(0, sign.size(), 1 - digits, '0');
  const std::string dropped = text.substr(text.size() + digits);
  text.resize(text.size() + digits);
  const int to_half = dropped.compare("5" + std::string(-digits - 1, '0'));
  const bool has_fraction = *number.real() != std::trunc(*number.real());
  if (to_half > 0 || (to_half == 0 && (has_fraction || text.back() % 2 == 1))) {
    const size_t last = text.find_last_not_of('9');
    ++text[last];
    std::fill(text.begin() + static_cast<ptrdiff_t>(last) + 1, text.end(), '0');
  }
  return sign + text + std::string(-digits, '0');
}

Value round(Call& c) {
  const auto digits = static_cast<int>(std::clamp<int64_t>(c.integer("ndigits", 0), -400, 400));
  const Value number = c["number"].is_float() ? c["number"] : c.integer("number");
  if (number.is_float() && c["ndigits"].is_none()) return whole_number(c.py, std::nearbyint(*number.real()));
  if (number.is_float() ? !std::isfinite(*number.real()) : digits >= 0) return number;
  const std::string text = rounded_text(number, digits);
  c.py.spend(text.size());
  const auto parsed = [&](auto result) -> Value {
    if (std::from_chars(text.data(), text.data() + text.size(), result).ec == std::errc()) return result;
    c.py.fail("the rounded number is past the limit of 64 bits");
  };
  return number.is_float() ? parsed(0.0) : parsed(int64_t{0});
}

Value length(Call& c) {
  const Value value = c["obj"];
  if (value.text()) return std::ssize(characters(c.text("obj")));
  if (const auto* sequence = value.as<Sequence>()) return std::ssize(sequence->items);
  if (const auto* table = value.as<Table>()) return std::ssize(table->entries());
  if (const auto* range = value.as<Range>()) return range->size;
  c.py.mismatch(value, "a value that has a length");
}

Value range(Call& c) {
  if (!c.has("stop")) return c.py.make<Range>(c.py, 0, c.integer("start"), 1);
  return c.py.make<Range>(c.py, c.integer("start"), c.integer("stop"), c.integer("step", 1));
}

std::vector<Value> zipped(Call& c) {
  std::vector<std::vector<Value>> columns;
  for (const Value column : c.rest.positional) columns.push_back(items_of(c.py, column));
  std::vector<Value> rows;
  while (!columns.empty()) {
    std::vector<Value> row;
    for (const auto& column : columns) {
      if (rows.size() < column.size()) row.push_back(column[rows.size()]);
    }
    if (row.size() == columns.size()) {
      rows.push_back(c.py.tuple(std::move(row)));
      continue;
    }
    if (!row.empty() && c.flag("strict")) c.py.fail("the arguments of zip differ in length");
    break;
  }
  return rows;
}

Value enumerate(Call& c) {
  __int128 number = c.integer("start", 0);
  std::vector<Value> pairs = items(c);
  for (Value& item : pairs) item = c.py.tuple({checked(c.py, number++), item});
  return c.py.list(std::move(pairs));
}

Value map(Call& c) {
  std::vector<Value> results = zipped(c);
  for (Value& row : results) row = c.py.call(c["function"], {row.as<Sequence>()->items});
  return c.py.list(std::move(results));
}

Value filter(Call& c) {
  std::vector<Value> kept = items(c);
  std::erase_if(kept, [&](Value item) { return !c.py.truth(key_of(c, item)); });
  return c.py.list(std::move(kept));
}

Value reversed(Call& c) {
  const std::vector<Value> forward = items(c);
  return c.py.list({forward.rbegin(), forward.rend()});
}

Value sum(Call& c) {
  Value total = c.has("start") ? c["start"] : 0;
  for (const Value item : items(c)) total = binary(c.py, Operator::Add, total, item);
  return total;
}

template <bool kIsSet>
Value table(Call& c) {
  auto* result = c.py.make<Table>(kIsSet);
  for (const Value source : c.rest.positional) result->update(c.py, source);
  for (const auto& [name, value] : c.rest.keywords) result->set_item(c.py, c.py.string(std::string(name)), value);
  return result;
}

bool is_instance(Interpreter& py, Value value, Value type) {
  const Interpreter::Step step(py);
  if (const auto* choices = type.as<Sequence>()) {
    return std::ranges::any_of(choices->items, [&](Value choice) { return is_instance(py, value, choice); });
  }
  const auto* named = type.as<Native>();
  if (!named && !type.as<UserObject>()) py.mismatch(type, "a type");
  if (value.object()) value.object()->require_known(py);
  if (!named) {
    const auto* object = value.as<UserObject>();
    const UserObject* owner = object && !object->is_class ? object->parent : nullptr;
    for (; owner && owner != type.object(); owner = owner->parent) py.spend(1);
    return owner != nullptr;
  }
  return named->name == value.type_name() || (named->name == "int" && value.is_bool()) ||
         (named->name == "str" && value.text());
}

Value type_of(Call& c) {
  const auto* object = c["obj"].as<UserObject>();
  return object && !object->is_class ? object->parent : c.py.library(c["obj"].type_name());
}

std::optional<Value> find_attribute(Call& c) {
  // The error of a property is not the lack of an attribute.
  if (c["obj"].as<UserObject>()) return c.py.find_attribute(c["obj"], c.text("name"));
  try {
    return c.py.find_attribute(c["obj"], c.text("name"));
  } catch (const Error& error) {
    if (c.callee.name == "getattr" && !c.has("default")) throw;
    spend_on_error(c.py, error);
    return std::nullopt;
  }
}

Value getattr(Call& c) {
  const auto value = find_attribute(c);
  if (!value && !c.has("default"))
    c.py.fail(fmt::format("{} has no attribute '{}'", c["obj"].type_name(), c.text("name")));
  return value.value_or(c["default"]);
}

Value hasattr(Call& c) {
  const auto value = find_attribute(c);
  if (value && value->object()) value->object()->require_known(c.py);
  return value.has_value();
}

/// An exception is only ever raised, so its text stands for it.
Value exception(Call& c) {
  std::string text = c.callee.name;
  for (const Value part : c.rest.positional) text += ": " + str(c.py, part);
  return c.py.string(std::move(text));
}

Value absolute(Call& c) {
  const Value x = c["x"];
  return x.is_float() ? std::abs(*x.real()) : unary(c.py, less(c.py, x, 0) ? Operator::Neg : Operator::Pos, x);
}

constexpr Builtin kBuiltins[] = {
    {"abs", "x", absolute},
    {"all", "iterable",
     [](Call& c) -> Value { return std::ranges::all_of(items(c), [&](Value v) { return c.py.truth(v); }); }},
    {"any", "iterable",
     [](Call& c) -> Value { return std::ranges::any_of(items(c), [&](Value v) { return c.py.truth(v); }); }},
    {"bool", "x?", [](Call& c) -> Value { return c.flag("x"); }},
    {"dict", "*sources **", table<false>},
    {"divmod", "x y",
     [](Call& c) {
       return c.py.tuple(
           {binary(c.py, Operator::FloorDiv, c["x"], c["y"]), binary(c.py, Operator::Mod, c["x"], c["y"])});
     }},
    {"enumerate", "iterable start?", enumerate},
    {"filter", "key iterable", filter},
    {"float", "x?", to_float},
    {"format", "value specification?",
     [](Call& c) {
       return c.py.string(format(c.py, c["value"], c.has("specification") ? c.text("specification") : ""));
     }},
    {"frozenset", "*sources", table<true>},
    {"getattr", "obj name default?", getattr},
    {"hasattr", "obj name", hasattr},
    {"int", "x? base?", to_int},
    {"isinstance", "obj type", [](Call& c) -> Value { return is_instance(c.py, c["obj"], c["type"]); }},
    {"len", "obj", length},
    {"list", "iterable?", [](Call& c) { return c.py.list(items(c)); }},
    {"map", "function *iterables", map},
    {"max", "*values key? default?", extreme<true>},
    {"min", "*values key? default?", extreme<false>},
    {"pow", "base exp", [](Call& c) { return binary(c.py, Operator::Pow, c["base"], c["exp"]); }},
    {"print", "*values **", [](Call& /*c*/) { return Value(); }},
    {"range", "start stop? step?", range},
    {"repr", "obj", [](Call& c) { return c.py.string(repr(c.py, c["obj"])); }},
    {"reversed", "iterable", reversed},
    {"round", "number ndigits?", round},
    {"set", "*sources", table<true>},
    {"slice", "start stop? step?",
     [](Call& c) -> Value {
       return c.has("stop") ? c.py.make<Slice>(c["start"], c["stop"], c["step"])
                            : c.py.make<Slice>(Value(), c["start"], Value());
     }},
    {"sorted", "iterable * key? reverse?", [](Call& c) { return c.py.list(sorted_by(c, items(c))); }},
    {"str", "object?", [](Call& c) { return c.py.string(c.has("object") ? str(c.py, c["object"]) : ""); }},
    {"sum", "iterable start?", sum},
    {"tuple", "iterable?", [](Call& c) { return c.py.tuple(items(c)); }},
    {"type", "obj", type_of},
    {"zip", "*iterables strict?", [](Call& c) { return c.py.list(zipped(c)); }},
    {"AssertionError", "*parts", exception},
    {"Exception", "*parts", exception},
    {"IndexError", "*parts", exception},
    {"KeyError", "*parts", exception},
    {"NotImplementedError", "*parts", exception},
    {"RuntimeError", "*parts", exception},
    {"TypeError", "*parts", exception},
    {"ValueError", "*parts", exception},
};

/// Builtins that only host code may use. They are opaque.
constexpr std::string_view kHostBuiltins[] = {"bin",     "bytes",  "callable", "chr", "complex", "eval", "exec",
                                              "globals", "hash",   "hex",      "id",  "input",   "iter", "locals",
                                              "next",    "object", "open",     "ord", "setattr", "vars"};

}  // namespace

const Builtin* find_builtin_function(std::string_view name) {
  const Builtin* builtin = find_builtin(kBuiltins, name);
  return builtin ? builtin : find_class_function(name);
}

bool is_builtin(std::string_view name) {
  return find_builtin_function(name) || std::ranges::binary_search(kHostBuiltins, name);
}

std::vector<Value> sorted_by(Call& call, const std::vector<Value>& items) {
  std::vector<std::pair<Value, Value>> keyed;
  keyed.reserve(items.size());
  for (const Value item : items) keyed.emplace_back(key_of(call, item), item);
  const bool reverse = call.flag("reverse");
  std::ranges::stable_sort(keyed, [&](const auto& a, const auto& b) {
    return reverse ? less(call.py, b.first, a.first) : less(call.py, a.first, b.first);
  });
  std::vector<Value> result;
  result.reserve(items.size());
  for (const auto& pair : keyed) result.push_back(pair.second);
  return result;
}

int64_t whole_number(Interpreter& py, double value) {
  if (!(std::abs(value) < 0x1p63)) py.fail(fmt::format("{} does not fit an integer of 64 bits", float_repr(value)));
  return static_cast<int64_t>(value);
}

}  // namespace tw::python
