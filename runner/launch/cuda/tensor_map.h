#pragma once

#include "runner/launch/cuda/driver.h"

namespace tw::launch {

/// The kernel argument for a tensor at `address`. Throws Failure if the map is not one that the hardware takes.
CUtensorMap encode(const Driver& driver, const TensorMap& map, CUdeviceptr address);

}  // namespace tw::launch
