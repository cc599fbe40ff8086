#include "runner/launch/cuda/tensor_map.h"

#include <algorithm>
#include <array>

namespace tw::launch {
namespace {

/// Elements are only moved, so their size is all that matters.
CUtensorMapDataType type_of_size(int bytes) {
  switch (bytes) {
    case 1: return CU_TENSOR_MAP_DATA_TYPE_UINT8;
    case 2: return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    case 4: return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    case 8: return CU_TENSOR_MAP_DATA_TYPE_UINT64;
    default: throw Failure("a tensor map has elements of " + std::to_string(bytes) + " bytes");
  }
}

CUtensorMapSwizzle swizzle_of_width(int64_t bytes) {
  switch (bytes) {
    case 32: return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64: return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128: return CU_TENSOR_MAP_SWIZZLE_128B;
    default: throw Failure("a tensor map's box has rows of " + std::to_string(bytes) + " bytes");
  }
}

}  // namespace

CUtensorMap encode(const Driver& driver, const TensorMap& map, CUdeviceptr address) {
  return encode(driver, map, map.shape, address);
}

CUtensorMap encode(const Driver& driver, const TensorMap& map, std::span<const int64_t> extents, CUdeviceptr address) {
  if (extents.empty() || extents.size() > kMostMapAxes || map.box.size() != extents.size()) {
    throw Failure("a tensor map's box has the wrong rank");
  }
  // The driver counts from the contiguous axis. It wants strides in bytes, for the other axes.
  std::array<cuuint64_t, kMostMapAxes> shape{};
  std::array<cuuint32_t, kMostMapAxes> box{};
  std::ranges::reverse_copy(extents, shape.begin());
  std::ranges::reverse_copy(map.box, box.begin());
  const std::array<cuuint32_t, kMostMapAxes> steps = {1, 1, 1, 1, 1};
  std::array strides = shape;
  cuuint64_t stride = map.element_bytes;
  for (cuuint64_t& entry : strides) entry = stride *= entry;

  CUtensorMap encoded;
  driver.require(driver.cuTensorMapEncodeTiled(&encoded, type_of_size(map.element_bytes), extents.size(),
                                               reinterpret_cast<void*>(address), shape.data(), strides.data(),
                                               box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                                               swizzle_of_width(map.box.back() * map.element_bytes),
                                               CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
                 "describing a tensor to the TMA unit");
  return encoded;
}

}  // namespace tw::launch
