#pragma once

#include "runner/device.h"

namespace tw::runner {

/// The target's toolchain, with each build done by a worker process, which is kept for the next. It is for a compiler
/// that is a library: in this process its memory would grow with the number of threads, and its crash would end the
/// run.
std::unique_ptr<toolchain::Toolchain> open_toolchain_in_workers(const Target& target, const DeviceOptions& options);

/// What a device builds with: the host's compiler or NVRTC in workers, behind the user's cache of binaries.
std::unique_ptr<toolchain::Toolchain> open_device_toolchain(const Target& target, const DeviceOptions& options);

}  // namespace tw::runner
