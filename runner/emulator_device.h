#pragma once

#include "runner/device.h"

namespace tw::runner {

/// The emulated chips.
std::vector<DeviceInfo> describe_emulators();

/// Builds as a GPU of that kind does, with a line table, and runs the PTX in this process. It yields no time.
std::unique_ptr<Device> make_emulator_device(DeviceInfo info, const DeviceOptions& options);

}  // namespace tw::runner
