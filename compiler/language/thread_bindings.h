#pragma once

#include "compiler/language/tracer.h"

namespace tw::language {

/// T.thread_binding, which opens a launch where there is none, and the barriers that its threads meet at.
std::span<const Builtin> thread_binding_names();

}  // namespace tw::language
