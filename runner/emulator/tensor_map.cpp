#include "runner/emulator/tensor_map.h"

#include <fmt/core.h>

#include <cstring>

#include "runner/emulator/fault.h"

namespace tw::emulator {
namespace {

static_assert(sizeof(TensorMap) <= kTensorMapBytes);

constexpr uint64_t kSignature = 0x70614d726f736e54;

struct DataType {
  uint8_t bytes;
  TensorMap::Element element;
};

// In the order of CUtensorMapDataType.
using enum TensorMap::Element;
constexpr auto kDataTypes = std::to_array<DataType>({{1, Unsigned},
                                                     {2, Unsigned},
                                                     {4, Unsigned},
                                                     {4, Signed},
                                                     {8, Unsigned},
                                                     {8, Signed},
                                                     {2, Float},
                                                     {4, Float},
                                                     {8, Float},
                                                     {2, BFloat},
                                                     {4, Float},
                                                     {4, TFloat},
                                                     {4, TFloat}});

void require(bool holds, const std::string& rule) {
  if (!holds) throw Fault(Fault::Kind::RefusedTensorMap, rule);
}

void require_between(std::string_view what, uint64_t value, uint64_t least, uint64_t most) {
  require(least <= value && value <= most,
          fmt::format("{} is {}, and must be from {} to {}", what, value, least, most));
}

void require_multiple_of_16(std::string_view what, uint64_t value) {
  require(value % 16 == 0, fmt::format("{} is {}, and must be a multiple of 16", what, value));
}

}  // namespace

// The rules are those that cuda.h gives for cuTensorMapEncodeTiled.
std::vector<std::byte> encode_tensor_map(const TensorMapArguments& arguments) {
  const size_t rank = arguments.shape.size();
  require_between("the rank", rank, 1, kMostAxes);
  require(arguments.strides.size() + 1 == rank && arguments.box.size() == rank && arguments.steps.size() == rank,
          "the shape, the strides, the box and the steps differ in rank");
  require_between("the data type", arguments.type, 0, kDataTypes.size() - 1);
  require_between("the swizzle", arguments.swizzle, 0, 3);
  require_between("the L2 promotion", arguments.l2_promotion, 0, 3);
  require_between("the fill", arguments.fill, 0, 1);
  require(arguments.interleave == 0, "the emulator has no interleaved layouts");
  require_multiple_of_16("the tensor's address", arguments.address);

  const DataType type = kDataTypes[arguments.type];
  require(arguments.fill == 0 || (type.element != Unsigned && type.element != Signed),
          "integers cannot be filled with NaN");
  TensorMap map{.signature = kSignature,
                .address = arguments.address,
                .strides = {type.bytes},
                .rank = static_cast<uint8_t>(rank),
                .element_bytes = type.bytes,
                .element = type.element,
                .swizzle_bytes = static_cast<uint8_t>(16 << arguments.swizzle),
                .fills_with_nan = arguments.fill == 1};
  for (size_t axis = 0; axis < rank; ++axis) {
    require_between(fmt::format("the extent of axis {}", axis), arguments.shape[axis], 1, uint64_t{1} << 32);
    require_between(fmt::format("the box's extent on axis {}", axis), arguments.box[axis], 1, 256);
    require_between(fmt::format("the step on axis {}", axis), arguments.steps[axis], 1, 8);
    map.shape[axis] = arguments.shape[axis];
    map.box[axis] = arguments.box[axis];
    map.steps[axis] = axis == 0 ? 1 : arguments.steps[axis];
    if (axis == 0) continue;
    const std::string stride = fmt::format("the stride of axis {} in bytes", axis);
    map.strides[axis] = arguments.strides[axis - 1];
    require_between(stride, map.strides[axis], 0, (uint64_t{1} << 40) - 1);
    require_multiple_of_16(stride, map.strides[axis]);
  }
  const uint64_t row_bytes = map.box[0] * type.bytes;
  require_multiple_of_16("the size of the box's rows in bytes", row_bytes);
  if (arguments.swizzle != 0) require_between("the size of the box's rows in bytes", row_bytes, 16, map.swizzle_bytes);

  std::vector<std::byte> bytes(kTensorMapBytes);
  std::memcpy(bytes.data(), &map, sizeof(map));
  return bytes;
}

std::optional<TensorMap> decode_tensor_map(const std::byte* bytes) {
  TensorMap map;
  std::memcpy(&map, bytes, sizeof(map));
  return map.signature == kSignature ? std::optional(map) : std::nullopt;
}

}  // namespace tw::emulator
