#pragma once

#include "compiler/language/tracer.h"

namespace tw::language {

/// The names that compute on scalars, those of ir::kMathFunctions included.
std::span<const Builtin> arithmetic_names();

}  // namespace tw::language
