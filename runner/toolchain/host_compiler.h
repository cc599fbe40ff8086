#pragma once

#include "runner/toolchain/toolchain.h"

namespace tw::toolchain {

/// $CXX, or else the first of c++, g++ and clang++ that runs, set up for the target's vectors. One build may take
/// `seconds`. Throws Error if there is no such compiler.
std::unique_ptr<Toolchain> open_host_compiler(const Target& target, double seconds, Interruption interruption);

}  // namespace tw::toolchain
