#include "compiler/source/quote.h"

#include <fmt/core.h>

namespace tw {

std::string quote(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char byte : text) {
    // An octal escape ends after three digits, whatever follows. Two question marks could start a trigraph.
    if (byte < ' ' || byte > '~' || (byte == '?' && literal.back() == '?')) {
      literal += fmt::format("\\{:03o}", byte);
    } else {
      if (byte == '"' || byte == '\\') literal += '\\';
      literal += static_cast<char>(byte);
    }
  }
  return literal + '"';
}

}  // namespace tw
