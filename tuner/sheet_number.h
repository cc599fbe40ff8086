#pragma once

#include <optional>
#include <string>

#include "compiler/python/literal.h"

namespace tw::tuner {

/// What a spreadsheet's cell comes to under each of the two decimal marks. "1,5" is a number only with a decimal comma,
/// "1,048,576" only with a decimal point, "4,096" is another under each, and "4 096" is the same.
struct SheetNumber {
  std::optional<python::Literal> with_point;
  std::optional<python::Literal> with_comma;

  bool is_number() const { return with_point || with_comma; }
};

/// Thousands are grouped by the other mark, a space or an apostrophe. A whole number is an integer, as in "4096.0",
/// unless an exponent may hide some of its digits.
SheetNumber read_sheet_number(std::string cell);

}  // namespace tw::tuner
