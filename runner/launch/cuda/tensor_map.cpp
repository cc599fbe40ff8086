#include "runner/launch/cuda/tensor_map.h"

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
  if (map.box.empty() || map.box.size() != map.shape.size()) throw Failure("a tensor map's box has the wrong rank");
  // The driver counts from the contiguous axis. It wants strides in bytes, for the other axes.
  const std::vector<cuuint64_t> shape(map.shape.rbegin(), map.shape.rend());
  const std::vector<cuuint32_t> box(map.box.rbegin(), map.box.rend());
  const std::vector<cuuint32_t> steps(box.size(), 1);
  std::vector<cuuint64_t> strides = shape;
  cuuint64_t stride = map.element_bytes;
  for (cuuint64_t& entry : strides) entry = stride *= entry;

  CUtensorMap encoded;
  driver.require(driver.cuTensorMapEncodeTiled(&encoded, type_of_size(map.element_bytes), box.size(),
                                               reinterpret_cast<void*>(address), shape.data(), strides.data(),
                                               box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                                               swizzle_of_width(map.box.back() * map.element_bytes),
                                               CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
                 "describing a tensor to the TMA unit");
  return encoded;
}

}  // namespace tw::launch
