#pragma once

#include "compiler/language/tracer.h"

namespace tw::language {

/// T.rng_init and what draws from it: a Philox4x32-10 stream for each thread.
std::span<const Builtin> random_number_names();

}  // namespace tw::language
