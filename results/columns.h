#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <nlohmann/json.hpp>
#include <string>

#include "results/database.h"
#include "results/records.h"

// The forms of the store's columns that are neither plain text nor plain numbers.
namespace tw::results {

/// JSON has no NaN or infinity, and a figure that is neither says nothing.
inline Readings finite(Readings readings) {
  std::erase_if(readings, [](const auto& reading) { return !std::isfinite(reading.second); });
  return readings;
}

inline std::string json_text(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

inline std::string conditions_text(const std::vector<Readings>& rounds) {
  nlohmann::json list = nlohmann::json::array();
  for (const Readings& round : rounds) list.push_back(finite(round));
  return json_text(list);
}

template <typename Value>
Value read_json(const Database& database, const std::string& text, std::string_view column, std::string_view form) {
  try {
    return nlohmann::json::parse(text).get<Value>();
  } catch (const nlohmann::json::exception&) {
    throw database.damaged(fmt::format("{} is not {}", column, form));
  }
}

/// Since 1970.
inline int64_t now_us() {
  return std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace tw::results
