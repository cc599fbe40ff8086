#pragma once

#include <vector>

#include "runner/toolchain/toolchain.h"

namespace tw::toolchain {

/// What a CPU must have to run the code that is built for that target, as /proc/cpuinfo spells it.
std::vector<std::string> cpu_features(const Target& target);

/// $CXX, or else the first of c++, g++ and clang++ that runs, set up for the target's vectors. One build may take
/// `seconds`. Throws Error if there is no such compiler.
std::unique_ptr<Toolchain> open_host_compiler(const Target& target, double seconds, Interruption interruption);

}  // namespace tw::toolchain
