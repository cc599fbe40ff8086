#include "deploy/value.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "deploy/json.h"

namespace tw::deploy {
namespace {

Value value_of(std::string name, const Json& json) {
  if (json.is_boolean()) return {std::move(name), TW_BOOL, int64_t{json == true}};
  if (json.is_number_integer()) return {std::move(name), TW_INT, json.get<int64_t>()};
  if (json.is_number()) return {std::move(name), TW_FLOAT, 0, json.get<double>()};
  if (json.is_string()) return {std::move(name), TW_STRING, 0, 0, json.get<std::string>()};
  return {std::move(name), TW_JSON, 0, 0, text_of(json)};
}

std::string as_python(const Json& json) {
  if (json.is_null()) return "None";
  if (json.is_boolean()) return json == true ? "True" : "False";
  if (!json.is_structured()) return text_of(json);
  std::vector<std::string> items;
  for (const auto& item : json.items()) {
    items.push_back((json.is_object() ? text_of(item.key()) + ": " : "") + as_python(item.value()));
  }
  return fmt::format(fmt::runtime(json.is_object() ? "{{{}}}" : "[{}]"), fmt::join(items, ", "));
}

Json argument_json(const std::string& name, const std::string& text) {
  try {
    return parse_json(text);
  } catch (const std::exception&) {
    throw Refusal(TW_BAD_ARGUMENT, fmt::format("the value of '{}' is not JSON, or is nested too deeply", name));
  }
}

}  // namespace

Value Value::parse(const std::string& name, const std::string& json) {
  return value_of(name, argument_json(name, json));
}

bool Value::equals(const tw_argument& other) const {
  if (kind >= TW_STRING || other.kind >= TW_STRING) return kind == other.kind && text == other.text;
  if (kind != TW_FLOAT && other.kind != TW_FLOAT) return integer == other.integer;
  const auto number = [](const auto& value) {
    return value.kind == TW_FLOAT ? value.real : static_cast<double>(value.integer);
  };
  return number(*this) == number(other);
}

Config::Config(const std::string& json) : text(json) {
  try {
    for (const auto& [name, value] : parse_json(json).get<Json::object_t>()) values.push_back(value_of(name, value));
  } catch (const Json::exception&) {
    throw Refusal(TW_BAD_FILE, "a config is not a JSON object");
  }
  for (const Value& value : values) views.push_back(value.view());
}

std::string python_text(const tw_argument& argument) {
  switch (argument.kind) {
    case TW_INT: return std::to_string(argument.integer);
    case TW_BOOL: return as_python(argument.integer != 0);
    case TW_FLOAT: return as_python(argument.real);
    case TW_STRING: return as_python(argument.text);
    default: return as_python(argument_json(argument.name, argument.text));
  }
}

std::string describe(std::span<const tw_argument> problem) {
  std::string text;
  for (const tw_argument& argument : problem) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", argument.name, python_text(argument));
  }
  return text.empty() ? "no arguments" : text;
}

}  // namespace tw::deploy
