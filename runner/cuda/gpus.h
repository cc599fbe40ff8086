#pragma once

#include <string>
#include <vector>

#include "runner/device.h"

namespace tw::runner {

struct Gpu {
  DeviceInfo info;
  std::string obstacle;  ///< Why we cannot use it; empty if we can.
};

/// Every GPU that the driver has, in its order, with the driver's own limits.
/// It loads the driver, so call it in a worker. Throws launch::Failure.
std::vector<Gpu> query_gpus(Cache cache = Cache::Cold);

}  // namespace tw::runner
