#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "compiler/source/span.h"

namespace tw::python {

struct Token {
  enum class Kind : uint8_t {
    Name,
    Keyword,
    Number,
    Operator,
    StringStart,  ///< The prefix and the quotes. The fields of an f-string follow as ordinary tokens.
    StringText,   ///< As written, with its escapes.
    StringEnd,
    Newline,
    Indent,
    Dedent,
    End,
  };

  Kind kind;
  std::string_view text;  ///< A part of the file's text.
  int line;
  int column;
};

/// The tokens of Python 3.12 source. Throws Error.
std::vector<Token> tokenize(const std::shared_ptr<const SourceFile>& file);

}  // namespace tw::python
