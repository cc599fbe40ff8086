#include "runner/emulator/tokens.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "runner/emulator/fault.h"

namespace tw::emulator {
namespace {

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
         std::string_view("_$%.").find(letter) != std::string_view::npos;
}

}  // namespace

void Tokens::skip_space() {
  while (!rest_.empty()) {
    size_t length = 1;
    if (rest_.starts_with("//")) {
      length = std::min(rest_.find('\n'), rest_.size());
    } else if (rest_.starts_with("/*")) {
      length = std::min(rest_.find("*/", 2), rest_.size() - 2) + 2;
    } else if (std::isspace(static_cast<unsigned char>(rest_[0])) == 0) {
      return;
    }
    line_ += static_cast<int>(std::count(rest_.begin(), rest_.begin() + length, '\n'));
    rest_.remove_prefix(length);
  }
}

size_t Tokens::token_length() const {
  size_t length = 1;
  if (rest_.starts_with('"')) {
    while (length < rest_.size() && rest_[length] != '"') length += rest_[length] == '\\' ? 2 : 1;
    if (++length > rest_.size()) fail("a string has no end");
  } else if (!rest_.empty() && is_in_word(rest_[0])) {
    while (length < rest_.size()) {
      const bool has_colons = rest_.substr(length).starts_with("::");
      // Directives may follow each other with no space, as in `.reg.b32`.
      if (!has_colons && (!is_in_word(rest_[length]) || (rest_[0] == '.' && rest_[length] == '.'))) break;
      length += has_colons ? 2 : 1;
    }
  }
  return std::min(length, rest_.size());
}

std::string_view Tokens::next() {
  const std::string_view taken = token_;
  if (taken.empty() && taken.data() != nullptr) fail("the text ends too soon");
  skip_space();
  token_ = rest_.substr(0, token_length());
  rest_.remove_prefix(token_.size());
  return taken;
}

bool Tokens::take(std::string_view token) {
  if (token_ != token) return false;
  next();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!take(token)) fail(fmt::format("expected '{}', not '{}'", token, token_));
}

std::string Tokens::next_string() {
  if (!token_.starts_with('"')) fail(fmt::format("expected a string, not '{}'", token_));
  const std::string_view quoted = next();
  std::string text;
  for (const char *at = quoted.data() + 1, *end = &quoted.back(); at < end;) {
    unsigned code = 0;
    if (*at != '\\') {
      text += *at++;
    } else if (const char* after = std::from_chars(at + 1, std::min(at + 4, end), code, 8).ptr; after > at + 1) {
      text += static_cast<char>(code);
      at = after;
    } else {
      text += at[1];
      at += 2;
    }
  }
  return text;
}

void Tokens::fail(const std::string& cause) const {
  throw Fault(Fault::Kind::UnknownInstruction, fmt::format("line {} of the PTX: {}", line_, cause));
}

}  // namespace tw::emulator
