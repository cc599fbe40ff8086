#include "results/report/json_values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "results/store_error.h"

namespace tw::results {

Json stored_json(const std::string& text) {
  if (text.empty()) return nullptr;
  constexpr int kDeepest = 64;
  bool too_deep = false;
  const auto watch = [&](int depth, Json::parse_event_t /*event*/, const Json& /*part*/) {
    return !(too_deep = too_deep || depth > kDeepest);
  };
  Json value = Json::parse(text, watch, false);
  if (value.is_discarded() || too_deep) {
    throw StoreError(fmt::format("the store is damaged: it holds '{:.60}' in place of JSON", text), {});
  }
  return value;
}

std::string compact(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string python_text(const Json& value) {
  if (value.is_null()) return "None";
  if (value.is_boolean()) return value.get<bool>() ? "True" : "False";
  if (value.is_string()) {
    const std::string text = compact(value);
    return text.find_first_of("'\\") == std::string::npos ? "'" + text.substr(1, text.size() - 2) + "'" : text;
  }
  if (value.is_number()) return value.dump();
  std::vector<std::string> items;
  for (const auto& [key, item] : value.items()) {
    items.push_back((value.is_object() ? python_text(key) + ": " : "") + python_text(item));
  }
  return value.is_object() ? fmt::format("{{{}}}", fmt::join(items, ", "))
                           : fmt::format("[{}]", fmt::join(items, ", "));
}

std::string describe_members(const Json& object) {
  std::vector<std::string> words;
  for (const auto& [name, value] : object.items()) words.push_back(name + "=" + python_text(value));
  return fmt::format("{}", fmt::join(words, " "));
}

Json figure(std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return nullptr;
  return std::strtod(fmt::format("{:.5g}", *value).c_str(), nullptr);
}

}  // namespace tw::results
