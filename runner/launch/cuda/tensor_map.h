#pragma once

#include <span>

#include "runner/launch/cuda/driver.h"

namespace tw::launch {

inline constexpr size_t kMostMapAxes = 5;

/// The kernel argument for a tensor at `address`. Throws Failure if the map is not one that the hardware takes.
CUtensorMap encode(const Driver& driver, const TensorMap& map, CUdeviceptr address);
/// The same with `extents` in the place of the map's shape. It allocates nothing.
CUtensorMap encode(const Driver& driver, const TensorMap& map, std::span<const int64_t> extents, CUdeviceptr address);

}  // namespace tw::launch
