#pragma once

#include "runner/device.h"

namespace tw::runner {

/// The reference interpreter as a device. It checks its own accesses, so it runs in this process. It yields no time.
std::unique_ptr<Device> make_reference_device(DeviceInfo info, Interruption interruption);

}  // namespace tw::runner
