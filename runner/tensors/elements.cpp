#include "runner/tensors/elements.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>

namespace tw::tensors {
namespace {

// A format says how an element is stored, and converts it from and to a number. These run over whole tensors, so the
// 16-bit ones work on bits, unlike their plainer twins in compiler/ir/type.h.

template <class Number>
struct Native {
  using Stored = Number;
  static Number load(Number stored) { return stored; }
  static Number store(int64_t value) { return static_cast<Number>(value); }
  static Number store(double value) {
    if constexpr (std::is_integral_v<Number>) {
      return static_cast<Number>(truncate_to_integer(value));
    } else {
      return static_cast<Number>(value);
    }
  }
};

struct Bool {
  using Stored = uint8_t;
  static bool load(uint8_t stored) { return stored != 0; }
  static uint8_t store(auto value) { return value != 0 ? 1 : 0; }
};

template <int kFractionBits, int kBias>
uint16_t round_to_16_bits(double value) {
  constexpr int kDroppedBits = 52 - kFractionBits;
  constexpr uint64_t kInfinity = uint64_t{2 * kBias + 1} << kFractionBits;
  constexpr uint64_t kLeastNormal = uint64_t{1024 - kBias} << 52;
  const uint64_t sign = std::bit_cast<uint64_t>(value) >> 63 << 15;
  if (std::isnan(value)) return sign | kInfinity | 1 << (kFractionBits - 1);
  const auto bits = std::bit_cast<uint64_t>(std::abs(value));
  if (bits < kLeastNormal) {
    // Doubles near this one are a subnormal's last place apart, so the addition does the rounding.
    constexpr uint64_t kAnchor = kLeastNormal + (uint64_t{kDroppedBits} << 52);
    return sign | (std::bit_cast<uint64_t>(std::abs(value) + std::bit_cast<double>(kAnchor)) - kAnchor);
  }
  const uint64_t below_half = (uint64_t{1} << (kDroppedBits - 1)) - 1;
  const uint64_t rounded = (bits + below_half + (bits >> kDroppedBits & 1)) >> kDroppedBits;
  return sign | std::min(rounded - (uint64_t{1023 - kBias} << kFractionBits), kInfinity);
}

struct Float16 {
  using Stored = uint16_t;
  /// Without branches, so that loops over it are vectorised.
  static float load(uint16_t stored) {
    constexpr uint32_t kRebias = (127 - 15) << 23;
    constexpr uint32_t kLeastNormal = kRebias + (1 << 23);
    const int32_t magnitude = (stored & 0x7FFF) << 13;
    const uint32_t not_finite = -static_cast<uint32_t>(magnitude >= 31 << 23);
    const uint32_t subnormal = -static_cast<uint32_t>(magnitude < 1 << 23);
    const uint32_t bits = magnitude + kRebias + (not_finite & kRebias) + (subnormal & 1 << 23);
    const float value = std::bit_cast<float>(bits) - std::bit_cast<float>(subnormal & kLeastNormal);
    return std::bit_cast<float>(std::bit_cast<uint32_t>(value) | (stored & 0x8000U) << 16);
  }
  static uint16_t store(double value) { return round_to_16_bits<10, 15>(value); }
};

struct BFloat16 {
  using Stored = uint16_t;
  static float load(uint16_t stored) { return std::bit_cast<float>(uint32_t{stored} << 16); }
  static uint16_t store(double value) { return round_to_16_bits<7, 127>(value); }
};

template <ir::Type::Code kCode>
struct Float8 {
  using Stored = uint8_t;

  static float load(uint8_t stored) {
    static const std::array<float, 256> values = [] {
      std::array<float, 256> all{};
      for (int bits = 0; bits < 256; ++bits) all[bits] = static_cast<float>(ir::decode_narrow_float({kCode, 8}, bits));
      return all;
    }();
    return values[stored];
  }
  static uint8_t store(double value) { return ir::encode_narrow_float({kCode, 8}, value); }
};

template <class Signed>
void with_integer_format(ir::Type type, const auto& action) {
  if (type.code == ir::Type::Code::Int) return action(Native<Signed>{});
  action(Native<std::make_unsigned_t<Signed>>{});
}

void with_integer_format(ir::Type type, const auto& action) {
  if (type.is_bool()) return action(Bool{});
  if (!type.is_integer()) throw std::logic_error(ir::to_string(type) + " is no type of integer elements");
  if (type.bits == 8) return with_integer_format<int8_t>(type, action);
  if (type.bits == 16) return with_integer_format<int16_t>(type, action);
  if (type.bits == 32) return with_integer_format<int32_t>(type, action);
  with_integer_format<int64_t>(type, action);
}

void with_format(ir::Type type, const auto& action) {
  if (type == ir::kFloat32) return action(Native<float>{});
  if (type == ir::kFloat16) return action(Float16{});
  if (type == ir::kBFloat16) return action(BFloat16{});
  if (type == ir::kFloat8E4M3) return action(Float8<ir::Type::Code::E4M3>{});
  if (type == ir::kFloat8E5M2) return action(Float8<ir::Type::Code::E5M2>{});
  if (type == ir::kFloat64) return action(Native<double>{});
  with_integer_format(type, action);
}

template <class Format, class Number>
void decode_as(Format /*format*/, const std::byte* __restrict elements, int64_t count, Number* __restrict values) {
  for (int64_t i = 0; i < count; ++i) {
    typename Format::Stored stored;
    std::memcpy(&stored, elements + i * sizeof stored, sizeof stored);
    values[i] = static_cast<Number>(Format::load(stored));  // NOLINT(bugprone-signed-char-misuse): int8 is a number
  }
}

template <class Format, class Number>
void encode_as(Format /*format*/, const Number* __restrict values, int64_t count, std::byte* __restrict elements) {
  for (int64_t i = 0; i < count; ++i) {
    const typename Format::Stored stored = Format::store(values[i]);
    std::memcpy(elements + i * sizeof stored, &stored, sizeof stored);
  }
}

template <class Number>
void convert_through(ir::Type from_type, const std::byte* from, int64_t count, ir::Type to_type, std::byte* to) {
  constexpr int64_t kChunk = 512;
  std::array<Number, kChunk> values;
  for (int64_t first = 0; first < count; first += kChunk) {
    const int64_t length = std::min(kChunk, count - first);
    decode(from_type, from + first * from_type.bytes(), length, values.data());
    encode(to_type, values.data(), length, to + first * to_type.bytes());
  }
}

}  // namespace

void decode(ir::Type type, const std::byte* elements, int64_t count, double* values) {
  with_format(type, [&](auto format) { decode_as(format, elements, count, values); });
}

void encode(ir::Type type, const double* values, int64_t count, std::byte* elements) {
  with_format(type, [&](auto format) { encode_as(format, values, count, elements); });
}

void decode(ir::Type type, const std::byte* elements, int64_t count, int64_t* values) {
  with_integer_format(type, [&](auto format) { decode_as(format, elements, count, values); });
}

void encode(ir::Type type, const int64_t* values, int64_t count, std::byte* elements) {
  with_integer_format(type, [&](auto format) { encode_as(format, values, count, elements); });
}

void convert(ir::Type from_type, const std::byte* from, int64_t count, ir::Type to_type, std::byte* to) {
  if (from_type == to_type) {
    std::copy_n(from, count * from_type.bytes(), to);
  } else if (from_type.is_float() || to_type.is_float()) {
    convert_through<double>(from_type, from, count, to_type, to);
  } else {
    convert_through<int64_t>(from_type, from, count, to_type, to);
  }
}

int64_t truncate_to_integer(double value) {
  if (value >= -0x1p63 && value < 0x1p63) return static_cast<int64_t>(value);
  return value > 0 && value < 0x1p64 ? static_cast<int64_t>(static_cast<uint64_t>(value)) : 0;
}

double unit_roundoff(ir::Type type) {
  if (type.is_float8()) return type == ir::kFloat8E4M3 ? 0x1p-4 : 0x1p-3;
  if (type == ir::kBFloat16) return 0x1p-8;
  return type.bits == 16 ? 0x1p-11 : type.bits == 32 ? 0x1p-24 : 0x1p-53;
}

double get_element(const TensorView& tensor, int64_t index) {
  double value = 0;
  decode(tensor.spec.type, tensor.data + index * tensor.spec.type.bytes(), 1, &value);
  return value;
}

void set_element(const TensorView& tensor, int64_t index, double value) {
  encode(tensor.spec.type, &value, 1, tensor.data + index * tensor.spec.type.bytes());
}

}  // namespace tw::tensors
