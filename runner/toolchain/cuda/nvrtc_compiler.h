#pragma once

#include "runner/toolchain/toolchain.h"

namespace tw::toolchain {

/// NVRTC, set up for the target's architecture. It needs no driver, and never opens one. One build may take `seconds`.
/// Throws Error if NVRTC is missing or does not know the architecture.
std::unique_ptr<Toolchain> open_nvrtc(const Target& target, double seconds, Interruption interruption);

}  // namespace tw::toolchain
