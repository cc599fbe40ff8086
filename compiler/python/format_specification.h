#pragma once

#include "compiler/python/value.h"

namespace tw::python {

/// Python's format mini-language: `[[fill]align][sign][#][0][width][grouping][.precision][type]`.
/// A character that is left out is 0.
struct FormatSpecification {
  /// Nothing if the text is not of that form.
  static std::optional<FormatSpecification> parse(std::string_view text);

  /// The number or string as text; nothing if the specification does not suit its type.
  std::optional<std::string> apply(Interpreter& py, Value value) const;

  std::string_view fill;
  char align = 0;
  char sign = 0;
  bool alternate = false;
  bool zeros = false;
  int width = 0;
  char grouping = 0;
  std::optional<int> precision;
  char type = 0;
  int least_digits = 0;  ///< Of an integer. Only the `%` operator sets it.
};

}  // namespace tw::python
