#pragma once

#include "compiler/language/tracer.h"

namespace tw::language {

/// Fails if an arm of a choice holds an atomic, which has been emitted whatever the condition.
void refuse_atomics_in(Interpreter& py, const ir::Expr& condition, Value arm);

/// T.atomic_add and its like.
std::span<const Builtin> atomic_names();

}  // namespace tw::language
