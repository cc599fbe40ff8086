#pragma once

#include "compiler/language/tracer.h"

// The names that report from a running kernel: T.device_assert and T.print.
namespace tw::language {

/// Emits what stops the kernel unless `condition`, a bool, holds.
void emit_assert(Interpreter& py, const ir::Expr& condition, const std::string& message, bool with_stack = true);

std::span<const Builtin> probe_names();

}  // namespace tw::language
