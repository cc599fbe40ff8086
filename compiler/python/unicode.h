#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tw::python {

struct Character {
  char32_t code;
  size_t bytes;
};

/// The first character of a text that is not empty, unless it is not UTF-8.
std::optional<Character> first_character(std::string_view text);

std::string to_utf8(char32_t code);

/// The text split into its characters. A stray byte counts as one.
std::vector<std::string_view> characters(std::string_view text);

}  // namespace tw::python
