#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "compiler/python/parser.h"
#include "compiler/python/unicode.h"

namespace tw::python {
namespace {

bool has_any(std::string_view text, std::string_view letters) {
  return text.find_first_of(letters) != std::string_view::npos;
}

}  // namespace

const Node* Parser::number() {
  const Token& token = next();
  std::string digits(token.text);
  std::erase(digits, '_');
  const char* end = digits.data() + digits.size();
  const std::string_view prefix = token.text.substr(0, 2);
  const int base = has_any(prefix, "xX") ? 16 : has_any(prefix, "oO") ? 8 : has_any(prefix, "bB") ? 2 : 10;
  if (has_any(digits, "jJ")) return make(Kind::Unsupported, token, {}, "a complex number");
  if (base == 10 && has_any(digits, ".eE")) {
    Node* node = make(Kind::Float, token);
    if (std::from_chars(digits.data(), end, node->real).ec != std::errc())
      node->real = has_any(digits, "-") ? 0 : HUGE_VAL;
    return node;
  }
  int64_t value = 0;
  if (std::from_chars(digits.data() + (base == 10 ? 0 : 2), end, value, base).ec != std::errc()) {
    return make(Kind::Unsupported, token, {}, "an integer past 64 bits");
  }
  Node* node = make(Kind::Int, token);
  node->integer = value;
  return node;
}

const Node* Parser::strings() {
  const Token& start = peek();
  const bool bytes = has_any(start.text, "bB");
  Nodes parts;
  bool formatted = false;
  while (at(Token::Kind::StringStart)) {
    const Token& opener = next();
    if (has_any(opener.text, "bB") != bytes) fail(opener.line, opener.column, "cannot join bytes and a string");
    formatted = formatted || has_any(opener.text, "fF");
    string_parts(bytes || has_any(opener.text, "rR"), parts);
    if (!accept(Token::Kind::StringEnd)) expected("the end of the string");
  }
  if (bytes) return make(Kind::Unsupported, start, {}, "a bytes literal");
  if (formatted) return make(Kind::FString, start, std::move(parts));
  std::string text;
  for (const Node* part : parts) text += part->text;
  return make(Kind::String, start, {}, std::move(text));
}

void Parser::string_parts(bool raw, Nodes& parts) {
  while (at(Token::Kind::StringText) || at("{")) {
    if (at("{")) {
      field(raw, parts);
    } else {
      const Token& token = next();
      parts.push_back(make(Kind::String, token, {}, unescape(token, raw)));
    }
  }
}

void Parser::field(bool raw, Nodes& parts) {
  const Token& start = next();
  const Node* value = expressions();
  std::string conversion;
  if (accept("=")) {
    parts.push_back(make(Kind::String, start, {}, std::string(start.text.end(), peek().text.begin())));
    if (at("}")) conversion = "r";
  }
  if (accept("!")) {
    if (!at("r") && !at("s") && !at("a")) expected("'r', 's' or 'a'");
    conversion = identifier();
  }
  const Node* format = nullptr;
  if (accept(":")) {
    Nodes format_parts;
    string_parts(raw, format_parts);
    format = make(Kind::FString, start, std::move(format_parts));
  }
  expect("}");
  parts.push_back(make(Kind::Field, start, {value, format}, std::move(conversion)));
}

std::string Parser::unescape(const Token& token, bool raw) const {
  constexpr std::string_view kLetters = "abfnrtv\\'\"";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"";
  std::string_view rest = token.text;
  const auto take = [&] {
    const char taken = rest[0];
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
    return taken == '\r' ? '\n' : taken;
  };
  std::string text;
  while (!rest.empty()) {
    const char first = take();
    if (first != '\\' || raw || rest.empty()) {
      text += first;
      continue;
    }
    uint32_t code = 0;
    if (rest[0] >= '0' && rest[0] <= '7') {
      const std::string_view digits = rest.substr(0, 3);
      rest.remove_prefix(std::from_chars(digits.begin(), digits.end(), code, 8).ptr - digits.begin());
      text += to_utf8(code);
      continue;
    }
    const char letter = take();
    if (const ptrdiff_t count = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0) {
      const std::string_view digits = rest.substr(0, count);
      if (std::from_chars(digits.begin(), digits.end(), code, 16).ptr - digits.begin() != count || code > 0x10FFFF) {
        fail(token.line, token.column, fmt::format("the string has an invalid \\{} escape", letter));
      }
      rest.remove_prefix(count);
      text += to_utf8(code);
    } else if (const size_t known = kLetters.find(letter); known != std::string_view::npos) {
      text += kMeanings[known];
    } else if (letter != '\n') {
      text += {'\\', letter};
    }
  }
  return text;
}

}  // namespace tw::python
