#pragma once

#include <charconv>
#include <optional>
#include <string_view>
#include <system_error>

namespace tw::tuner {

/// Nothing unless the whole text is a number in the type's range, with no space and no plus sign before it.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  return status == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace tw::tuner
