#pragma once

#include "compiler/language/tracer.h"

namespace tw::language {

/// Traces `with T.Kernel(...)`.
python::Flow trace_with(Tracer& tracer, const Node& statement);

/// A function's launches, each led by the variables that were bound before it outside any launch.
ir::Stmt gather_launches(const ir::Stmt& body);

std::span<const Builtin> launch_names();

}  // namespace tw::language
