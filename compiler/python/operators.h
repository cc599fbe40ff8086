#pragma once

#include "compiler/python/value.h"

namespace tw::python {

Value unary(Interpreter& py, Operator op, Value operand);

/// Any operator with two operands, comparisons included.
Value binary(Interpreter& py, Operator op, Value left, Value right);

/// Equality as containers test it. Objects other than containers and dataclasses are equal only to themselves.
bool equal(Interpreter& py, Value left, Value right);

/// `value`, or an Error if it does not fit.
int64_t checked(Interpreter& py, __int128 value);

}  // namespace tw::python
