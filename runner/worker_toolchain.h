#pragma once

#include "runner/device.h"

namespace tw::runner {

/// The target's toolchain, with each build done by a worker process, which is kept for the next. It is for a compiler
/// that is a library: in this process its memory would grow with the number of threads, and its crash would end the
/// run.
std::unique_ptr<toolchain::Toolchain> open_toolchain_in_workers(const Target& target, const DeviceOptions& options);

}  // namespace tw::runner
