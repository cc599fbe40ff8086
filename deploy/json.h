#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "deploy/refusal.h"

namespace tw::deploy {

using Json = nlohmann::json;

/// Throws Json::exception, and Refusal for nesting that would overflow the stack.
inline Json parse_json(std::string_view text) {
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, const Json& /*part*/) {
    require_sound(depth <= 64, "JSON is nested too deeply");
    return true;
  });
}

inline std::string text_of(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace tw::deploy
