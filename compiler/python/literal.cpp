#include "compiler/python/literal.h"

#include "compiler/python/format.h"

namespace tw::python {

bool Literal::operator==(const Literal& other) const { return value == other.value; }

std::string repr(const Literal& literal) {
  if (const auto* flag = std::get_if<bool>(&literal.value)) return *flag ? "True" : "False";
  if (const auto* number = std::get_if<int64_t>(&literal.value)) return std::to_string(*number);
  if (const auto* number = std::get_if<double>(&literal.value)) return float_repr(*number);
  if (const auto* text = std::get_if<std::string>(&literal.value)) return string_repr(*text);
  std::string parts;
  const auto add = [&](const std::string& part) { parts += parts.empty() ? part : ", " + part; };
  if (const auto* items = std::get_if<Literal::List>(&literal.value)) {
    for (const Literal& item : *items) add(repr(item));
    return "[" + parts + "]";
  }
  if (const auto* entries = std::get_if<Literal::Dict>(&literal.value)) {
    for (const auto& [key, value] : *entries) add(string_repr(key) + ": " + repr(value));
    return "{" + parts + "}";
  }
  return "None";
}

}  // namespace tw::python
