#include "compiler/python/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/python/limits.h"
#include "compiler/python/text_search.h"
#include "compiler/python/unicode.h"
#include "compiler/source/error.h"

namespace tw::python {
namespace {

constexpr auto kKeywords = std::to_array<std::string_view>(
    {"False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
     "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
     "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
     "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"});

constexpr auto kLongOperators =
    std::to_array<std::string_view>({"**=", "//=", ">>=", "<<=", "...", "**", "//", ">>", "<<", "<=", ">=", "==",
                                     "!=",  "->",  ":=",  "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "@="});
constexpr std::string_view kShortOperators = "+-*/%@&|^~<>()[]{},:;.=";
constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Past ASCII, everything counts as a letter but the blocks of spaces, punctuation and symbols.
bool is_name_character(char32_t c) {
  if (c < 0x80) return c == '_' || is_digit(static_cast<char>(c)) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
  if (c < 0xC0) return c == 0xAA || c == 0xB5 || c == 0xB7 || c == 0xBA;
  constexpr auto kSymbols = std::to_array<std::array<char32_t, 2>>({{0xD7, 0xD7},
                                                                    {0xF7, 0xF7},
                                                                    {0x2000, 0x206F},
                                                                    {0x20A0, 0x20CF},
                                                                    {0x2190, 0x2BFF},
                                                                    {0x3000, 0x3004},
                                                                    {0x3008, 0x3020},
                                                                    {0xFEFF, 0xFF0F},
                                                                    {0xFF1A, 0xFF20},
                                                                    {0xFFF0, 0xFFFF},
                                                                    {0x1F000, 0x1FAFF}});
  return std::ranges::none_of(kSymbols, [&](const auto& block) { return c >= block[0] && c <= block[1]; });
}

class Lexer {
 public:
  explicit Lexer(const std::shared_ptr<const SourceFile>& file) : file_(file), text_(file->text) {}

  std::vector<Token> run() {
    check_encoding();
    while (start_line()) {
      for (skip_blanks(); !at_end() && !at_line_break(); skip_blanks()) read_token();
      if (!brackets_.empty()) fail(brackets_.back(), fmt::format("'{}' is never closed", brackets_.back().text));
      add(Token::Kind::Newline, here());
    }
    for (; indents_.size() > 1; indents_.pop_back()) add(Token::Kind::Dedent, here());
    add(Token::Kind::End, here());
    return std::move(tokens_);
  }

 private:
  /// As in CPython, indentation must compare alike with tabs of 8 columns and of 1.
  struct Indent {
    int wide = 0;
    int narrow = 0;
  };

  struct Quoting {
    Token start;
    std::string_view quote;
    bool raw;
    bool formatted;
  };

  bool at_end() const { return at_ >= text_.size(); }
  char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  bool at(std::string_view text) const { return text_.substr(at_).starts_with(text); }
  bool at_line_break() const { return peek() == '\n' || peek() == '\r'; }
  Token here() const {
    return {Token::Kind::End, text_.substr(at_, 0), line_, static_cast<int>(at_ - line_start_) + 1};
  }

  [[noreturn]] void fail(const Token& place, std::string cause, std::string hint = {}) const {
    throw Error(make_span(file_, place.line, place.column), std::move(cause), std::move(hint));
  }

  /// Passes one byte, or one line break of any kind.
  void advance() {
    if (!at_line_break()) {
      ++at_;
      return;
    }
    at_ += at("\r\n") ? 2 : 1;
    line_start_ = at_;
    ++line_;
  }

  /// Adds the token that runs from `start` to here.
  void add(Token::Kind kind, Token start) {
    if (tokens_.size() >= kMaxTokens) fail(start, fmt::format("the file is past the limit of {} tokens", kMaxTokens));
    start.kind = kind;
    start.text = {start.text.data(), text_.data() + at_};
    tokens_.push_back(start);
  }

  void check_encoding() {
    while (!at_end()) {
      const auto character = first_character(text_.substr(at_));
      if (!character) fail(here(), "the file is not valid UTF-8", "save it as UTF-8");
      if (character->code == 0) fail(here(), "the file holds a null byte", "save it as UTF-8 text");
      at_ += character->bytes - 1;
      advance();
    }
    at_ = line_start_ = 0;
    line_ = 1;
  }

  void skip_blanks() {
    while (true) {
      if (peek() == '#') {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (peek() == '\\') {
        const Token backslash = here();
        ++at_;
        if (!at_line_break()) fail(backslash, "a line must end right after the '\\' that continues it");
        advance();
      } else if (is_one_of(peek(), " \t\f") || (at_line_break() && !brackets_.empty())) {
        advance();
      } else {
        return;
      }
    }
  }

  /// Moves to the first token of the next logical line, if there is one.
  bool start_line() {
    for (; !at_end(); advance()) {
      Indent indent;
      for (; is_one_of(peek(), " \t\f"); ++at_) {
        indent = peek() == '\f' ? Indent{}
                                : Indent{peek() == '\t' ? indent.wide / 8 * 8 + 8 : indent.wide + 1, indent.narrow + 1};
      }
      skip_blanks();
      if (at_end()) break;
      if (at_line_break()) continue;
      change_indent(indent);
      return true;
    }
    return false;
  }

  void change_indent(Indent indent) {
    const bool deeper = indent.wide > indents_.back().wide;
    for (; indent.wide < indents_.back().wide; indents_.pop_back()) add(Token::Kind::Dedent, here());
    if (!deeper && indent.wide != indents_.back().wide) fail(here(), "this indentation matches no outer block");
    if (deeper ? indent.narrow <= indents_.back().narrow : indent.narrow != indents_.back().narrow) {
      fail(here(), "the indentation mixes tabs and spaces inconsistently");
    }
    if (!deeper) return;
    indents_.push_back(indent);
    add(Token::Kind::Indent, here());
  }

  void read_token() {
    const Token start = here();
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return read_number();
    while (!at_end()) {
      const Character character = *first_character(text_.substr(at_));
      if (!is_name_character(character.code)) break;
      at_ += character.bytes;
    }
    const std::string_view word(start.text.data(), text_.data() + at_);
    if (is_one_of(peek(), "'\"") && word.size() <= 2) {
      std::string prefix(word);
      std::ranges::transform(prefix, prefix.begin(), lower);
      for (const std::string_view known : {"", "r", "u", "b", "f", "br", "rb", "fr", "rf"}) {
        if (prefix == known) return read_string(start, prefix);
      }
    }
    if (word.empty()) return read_operator();
    if (word.size() > kMaxNameBytes) fail(start, fmt::format("the name is past the limit of {} bytes", kMaxNameBytes));
    add(std::ranges::binary_search(kKeywords, word) ? Token::Kind::Keyword : Token::Kind::Name, start);
  }

  void read_digits(std::string_view digits) {
    while (is_one_of(lower(peek(peek() == '_' ? 1 : 0)), digits)) ++at_;
  }

  void read_number() {
    constexpr std::string_view kDigits = "0123456789abcdef";
    const std::string_view decimal = kDigits.substr(0, 10);
    const Token start = here();
    const char radix = peek() == '0' ? lower(peek(1)) : '\0';
    if (is_one_of(radix, "xob")) {
      at_ += 2;
      const size_t first = at_;
      read_digits(kDigits.substr(0, radix == 'x' ? 16 : radix == 'o' ? 8 : 2));
      if (at_ == first) fail(start, "invalid number");
    } else {
      read_digits(decimal);
      const std::string_view whole(start.text.data(), text_.data() + at_);
      if (peek() == '.') ++at_;
      if (is_digit(peek())) read_digits(decimal);
      if (const size_t sign = is_one_of(peek(1), "+-") ? 1 : 0; lower(peek()) == 'e' && is_digit(peek(1 + sign))) {
        at_ += 1 + sign;
        read_digits(decimal);
      }
      if (lower(peek()) == 'j') ++at_;
      if (whole.end() == text_.begin() + at_ && whole[0] == '0' && whole.find_first_not_of("0_") != whole.npos) {
        fail(start, "a decimal integer cannot start with 0");
      }
    }
    const auto follows = [&](std::string_view keyword) { return at(keyword); };
    if ((peek() & 0x80) == 0 && is_name_character(peek()) && std::ranges::none_of(kKeywords, follows)) {
      fail(start, "invalid number");
    }
    add(Token::Kind::Number, start);
  }

  void read_operator() {
    const Token start = here();
    const char first = peek();
    const auto* found = std::ranges::find_if(kLongOperators, [&](auto op) { return op[0] == first && at(op); });
    if (found == kLongOperators.end() && !is_one_of(first, kShortOperators)) {
      const char32_t code = first_character(text_.substr(at_))->code;
      fail(start, fmt::format("invalid character{} (U+{:04X})", code > ' ' ? " '" + to_utf8(code) + "'" : "",
                              static_cast<uint32_t>(code)));
    }
    at_ += found == kLongOperators.end() ? 1 : found->size();
    add(Token::Kind::Operator, start);
    if (is_one_of(first, kOpeners)) {
      if (brackets_.size() >= kMaxNesting) {
        fail(start, fmt::format("brackets are nested past the limit of {}", kMaxNesting));
      }
      brackets_.push_back(tokens_.back());
    } else if (is_one_of(first, kClosers)) {
      if (brackets_.empty()) fail(start, fmt::format("unmatched '{}'", first));
      const Token& opener = brackets_.back();
      if (opener.text[0] != kOpeners[kClosers.find(first)]) {
        fail(start, fmt::format("'{}' does not match the '{}' on line {}", first, opener.text, opener.line));
      }
      brackets_.pop_back();
    }
  }

  void read_string(const Token& start, std::string_view prefix) {
    const std::string_view quote = text_.substr(at_, at("'''") || at(R"(""")") ? 3 : 1);
    at_ += quote.size();
    add(Token::Kind::StringStart, start);
    read_text({start, quote, is_one_of('r', prefix), is_one_of('f', prefix)}, false);
    const Token end = here();
    at_ += quote.size();
    add(Token::Kind::StringEnd, end);
  }

  /// Reads to the closing quote, or in a format specification to the closing brace.
  void read_text(const Quoting& string, bool in_specification) {
    Token start = here();
    while (!at(string.quote)) {
      if (at_end() || (at_line_break() && string.quote.size() == 1)) fail(string.start, "the string is never closed");
      if (peek() == '\\') {
        ++at_;
        if (string.formatted && !string.raw && at("N{")) {
          while (!at_end() && !at(string.quote) && !at_line_break() && text_[at_ - 1] != '}') ++at_;
        } else if (!at_end() && !(string.formatted && is_one_of(peek(), "{}"))) {
          advance();
        }
      } else if (!string.formatted || !is_one_of(peek(), "{}")) {
        advance();
      } else if (!in_specification && peek(1) == peek()) {
        ++at_;
        add(Token::Kind::StringText, start);
        ++at_;
        start = here();
      } else if (peek() == '{') {
        add(Token::Kind::StringText, start);
        read_field(string);
        start = here();
      } else if (in_specification) {
        break;
      } else {
        fail(here(), "a single '}' is not allowed in an f-string");
      }
    }
    add(Token::Kind::StringText, start);
  }

  void read_field(const Quoting& string) {
    read_operator();
    const size_t depth = brackets_.size();
    while (brackets_.size() >= depth) {
      skip_blanks();
      if (at_end()) fail(brackets_.back(), fmt::format("'{}' is never closed", brackets_.back().text));
      const char next = peek();
      if (brackets_.size() > depth || !is_one_of(next, "!:") || at("!=")) {
        read_token();
        continue;
      }
      const Token start = here();
      ++at_;
      add(Token::Kind::Operator, start);
      if (next == '!') continue;
      read_text(string, true);
      if (peek() != '}') fail(here(), "expected '}' in the f-string");
    }
  }

  const std::shared_ptr<const SourceFile>& file_;
  std::string_view text_;
  size_t at_ = 0;
  size_t line_start_ = 0;
  int line_ = 1;
  std::vector<Indent> indents_{Indent{}};
  std::vector<Token> brackets_;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(const std::shared_ptr<const SourceFile>& file) { return Lexer(file).run(); }

}  // namespace tw::python
