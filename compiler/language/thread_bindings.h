#pragma once

#include "compiler/language/tracer.h"

namespace tw::language {

/// Traces a block's statements. One that assigns a T.thread_binding opens a loop over those that follow it.
python::Flow trace_block(Tracer& tracer, std::span<const Node* const> statements);

/// T.thread_binding, which opens a launch where there is none, and the barriers that its threads meet at.
std::span<const Builtin> thread_binding_names();

}  // namespace tw::language
