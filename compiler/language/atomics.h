#pragma once

#include "compiler/language/tracer.h"

namespace tw::language {

/// T.atomic_add and its like.
std::span<const Builtin> atomic_names();

}  // namespace tw::language
