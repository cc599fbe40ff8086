#pragma once

#include <vector>

#include "runner/device.h"

namespace tw::runner {

/// Every GPU that the driver has, in its order, with the driver's own limits. The targets have no name yet, as a GPU
/// may be too old for one. It loads the driver, so call it in a worker. Throws launch::Failure and Error.
std::vector<DeviceInfo> query_gpus();

}  // namespace tw::runner
