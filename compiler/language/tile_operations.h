#pragma once

#include "compiler/language/tracer.h"

namespace tw::language {

/// T.copy, T.fill, T.gemm and their like.
std::span<const Builtin> tile_operation_names();

/// The value of T.GemmWarpPolicy.
Value warp_policies(Interpreter& py);

}  // namespace tw::language
