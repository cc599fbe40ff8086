#pragma once

#include "runner/device.h"

namespace tw::runner {

/// The CPU or a GPU: a device whose kernels are built by a toolchain and run in a worker. `ordinal` picks the GPU.
/// Throws Error if the toolchain is missing.
std::unique_ptr<Device> make_compiling_device(DeviceInfo info, int ordinal, const DeviceOptions& options);

}  // namespace tw::runner
