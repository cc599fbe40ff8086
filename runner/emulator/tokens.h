#pragma once

#include <string>
#include <string_view>

namespace tw::emulator {

/// Reads PTX a token at a time. A word holds its dots and double colons, so an opcode with its modifiers is one token.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) { next(); }

  /// Empty at the end.
  std::string_view peek() const { return token_; }
  std::string_view next();
  bool take(std::string_view token);
  void expect(std::string_view token);
  /// The contents of a quoted string, with its escapes undone.
  std::string next_string();

  /// Of the token that `peek` gives.
  int line() const { return line_; }
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  void skip_space();
  size_t token_length() const;

  std::string_view rest_;
  std::string_view token_;
  int line_ = 1;
};

}  // namespace tw::emulator
