#pragma once

#include "compiler/language/tracer.h"

namespace tw::language {

/// The reductions, the scans and the reducers.
std::span<const Builtin> reduction_names();

}  // namespace tw::language
