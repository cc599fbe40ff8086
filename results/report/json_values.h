#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace tw::results {

using Json = nlohmann::ordered_json;

/// An object that the store holds as text; null for an empty text. Throws StoreError.
Json stored_json(const std::string& text);
/// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string compact(const Json& value);
/// As a kernel's file would spell it.
std::string python_text(const Json& value);
/// "block_M=64 dtype='float16'".
std::string describe_members(const Json& object);
/// To five digits, which is more than any measurement has; null for nothing.
Json figure(std::optional<double> value);

}  // namespace tw::results
