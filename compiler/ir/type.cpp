#include "compiler/ir/type.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace tw::ir {
namespace {

struct NarrowFormat {
  int fraction_bits;
  int bias;

  int infinity() const { return (2 * bias + 1) << fraction_bits; }
};

NarrowFormat format_of(Type type) {
  return type.code == Type::Code::BFloat ? NarrowFormat{7, 127} : NarrowFormat{10, 15};
}

}  // namespace

std::string to_string(Type type) {
  constexpr std::array kNames = {"void", "bool", "int", "uint", "float", "bfloat", "pointer"};
  std::string text = kNames.at(static_cast<size_t>(type.code));
  if (type.is_integer() || type.is_float()) text += std::to_string(type.bits);
  return type.is_vector() ? fmt::format("{}x{}", text, type.lanes) : text;
}

std::optional<Type> parse_type(std::string_view name) {
  for (const Type type : {kFloat16, kFloat32, kBFloat16, kFloat64, kBool}) {
    if (to_string(type) == name) return type;
  }
  for (const Type::Code code : {Type::Code::Int, Type::Code::UInt}) {
    for (const uint8_t bits : {8, 16, 32, 64}) {
      if (to_string({code, bits}) == name) return Type{code, bits};
    }
  }
  return std::nullopt;
}

int64_t wrap_to(Type type, int64_t value) {
  if (type.is_bool()) return value != 0 ? 1 : 0;
  const int spare = 64 - type.bits;
  const uint64_t high = static_cast<uint64_t>(value) << spare;
  return type.code == Type::Code::Int ? static_cast<int64_t>(high) >> spare : static_cast<int64_t>(high >> spare);
}

double round_to(Type type, double value) {
  if (type.bits == 64) return value;
  if (type.bits == 32) return static_cast<float>(value);
  return decode_narrow_float(type, encode_narrow_float(type, value));
}

uint16_t encode_narrow_float(Type type, double value) {
  const NarrowFormat format = format_of(type);
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return sign | format.infinity() | 1 << (format.fraction_bits - 1);
  if (std::isinf(value)) return sign | format.infinity();
  if (value == 0) return sign;
  // The significand's leading one adds the last 1 to the exponent field, as does a carry out of the rounding.
  const int exponent = std::max(std::ilogb(value), 1 - format.bias);
  const auto significand =
      static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent)));
  return sign | std::min(((exponent + format.bias - 1) << format.fraction_bits) + significand, format.infinity());
}

double decode_narrow_float(Type type, uint16_t bits) {
  const NarrowFormat format = format_of(type);
  const int magnitude = bits & 0x7FFF;
  const int exponent = std::max(magnitude >> format.fraction_bits, 1);
  const int significand = magnitude - ((exponent - 1) << format.fraction_bits);
  double value = std::ldexp(significand, exponent - format.bias - format.fraction_bits);
  if (magnitude >= format.infinity()) value = magnitude == format.infinity() ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -value : value;
}

}  // namespace tw::ir
