#pragma once

#include "compiler/python/value.h"

// Values as text, as Python writes them.
namespace tw::python {

std::string float_repr(double value);
std::string string_repr(std::string_view text);

std::string repr(Interpreter& py, Value value);
std::string str(Interpreter& py, Value value);

/// The conversion of a format's field: `str`, `repr` or `ascii`, by its first letter.
std::string converted(Interpreter& py, Value value, char conversion);

/// `format(value, specification)`.
std::string format(Interpreter& py, Value value, std::string_view specification);

/// `pattern % operands`.
std::string format_with_percent(Interpreter& py, std::string_view pattern, Value operands);

/// `pattern.format(arguments)`.
std::string format_with_braces(Interpreter& py, std::string_view pattern, const CallArguments& arguments);

}  // namespace tw::python
