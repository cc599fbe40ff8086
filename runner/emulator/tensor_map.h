#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace tw::emulator {

/// The arguments of cuTensorMapEncodeTiled, with the numbers of cuda.h's enums. Axis 0 is the contiguous one.
struct TensorMapArguments {
  int type = 0;
  uint64_t address = 0;
  std::vector<uint64_t> shape;
  std::vector<uint64_t> strides;  ///< In bytes, from axis 1.
  std::vector<uint32_t> box;
  std::vector<uint32_t> steps;
  int interleave = 0;
  int swizzle = 0;
  int l2_promotion = 0;
  int fill = 0;
};

inline constexpr size_t kTensorMapBytes = 128;
inline constexpr int kMostAxes = 5;

/// The bytes to pass to a kernel. Throws Fault if the driver would refuse the arguments, and for interleaved layouts.
std::vector<std::byte> encode_tensor_map(const TensorMapArguments& arguments);

/// What those bytes hold.
struct TensorMap {
  enum class Element : uint8_t { Unsigned, Signed, Float, BFloat, TFloat };

  uint64_t signature;
  uint64_t address;
  std::array<uint64_t, kMostAxes> shape;
  std::array<uint64_t, kMostAxes> strides;
  std::array<uint16_t, kMostAxes> box;
  std::array<uint8_t, kMostAxes> steps;
  uint8_t rank;
  uint8_t element_bytes;
  Element element;
  uint8_t swizzle_bytes;  ///< 16 for none.
  bool fills_with_nan;
};

/// Nothing if `encode_tensor_map` did not make them.
std::optional<TensorMap> decode_tensor_map(const std::byte* bytes);

/// Where a swizzle of that width puts the byte at an address of shared memory. PTX ISA, "Swizzling Modes".
inline uint32_t swizzled(uint32_t address, uint32_t width) { return address ^ (address >> 3 & (width - 16)); }

}  // namespace tw::emulator
