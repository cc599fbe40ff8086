#pragma once

#include "compiler/python/functions.h"

// The part of Python's library that kernel files need while compiling.
namespace tw::python {

/// Whether a name such as `len` is defined everywhere.
bool is_builtin(std::string_view name);
const Builtin* find_builtin_function(std::string_view name);

/// A method of a string, int, list, tuple, dict or set; null if there is none.
const Builtin* find_method(Value object, std::string_view name);

bool is_standard_module(std::string_view name);

/// The value of a builtin name, or of a dotted one such as "math.pi".
std::optional<Value> find_standard(Interpreter& py, std::string_view path);

/// Sorts as `sorted` does, by the call's `key` and `reverse`.
std::vector<Value> sorted_by(Call& call, const std::vector<Value>& items);

/// A whole number as an integer. Throws Error if it is not finite or does not fit.
int64_t whole_number(Interpreter& py, double value);

}  // namespace tw::python
