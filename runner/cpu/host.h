#pragma once

#include "runner/device.h"

namespace tw::runner {

/// This machine's CPU, running kernels on that many threads; 0 means the cores that this process may use.
/// Throws Error for an absurd number.
DeviceInfo describe_cpu(int threads, Cache cache = Cache::Warm);

}  // namespace tw::runner
