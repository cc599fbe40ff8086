#include "compiler/ir/type.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

namespace tw::ir {
namespace {

struct NarrowFormat {
  int fraction_bits;
  int bias;

  int infinity() const { return (2 * bias + 1) << fraction_bits; }
};

NarrowFormat format_of(Type type) {
  if (type.is_float8()) return type.code == Type::Code::E4M3 ? NarrowFormat{3, 7} : NarrowFormat{2, 15};
  return type.code == Type::Code::BFloat ? NarrowFormat{7, 127} : NarrowFormat{10, 15};
}

}  // namespace

std::string to_string(Type type) {
  constexpr std::array kNames = {"void",   "bool",    "int",           "uint",       "float",
                                 "bfloat", "pointer", "float8_e4m3fn", "float8_e5m2"};
  std::string text = kNames.at(static_cast<size_t>(type.code));
  if (type.is_integer() || (type.is_float() && !type.is_float8())) text += std::to_string(type.bits);
  return type.is_vector() ? fmt::format("{}x{}", text, type.lanes) : text;
}

std::optional<Type> parse_type(std::string_view name) {
  for (const Type type : {kFloat16, kFloat32, kBFloat16, kFloat64, kBool, kFloat8E4M3, kFloat8E5M2}) {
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

double largest_finite(Type type) {
  if (type.is_float8()) return type.code == Type::Code::E4M3 ? 448 : 57344;
  if (type.bits == 16) return type.code == Type::Code::BFloat ? 0x1.FEp127 : 65504;
  return type.bits == 32 ? FLT_MAX : DBL_MAX;
}

uint16_t encode_narrow_float(Type type, double value) {
  const NarrowFormat format = format_of(type);
  const int sign = std::signbit(value) ? 1 << (type.bits - 1) : 0;
  if (type.is_float8()) {
    if (std::isnan(value)) return 0x7F;
    value = std::min(std::abs(value), largest_finite(type));
  }
  if (std::isnan(value)) return sign | format.infinity() | 1 << (format.fraction_bits - 1);
  if (std::isinf(value)) return sign | format.infinity();
  if (value == 0) return sign;
  // The significand's leading one adds the last 1 to the exponent field, as does a carry out of the rounding.
  const int exponent = std::max(std::ilogb(value), 1 - format.bias);
  const auto significand =
      static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent)));
  const int magnitude = ((exponent + format.bias - 1) << format.fraction_bits) + significand;
  return sign | (type.is_float8() ? magnitude : std::min(magnitude, format.infinity()));
}

double decode_narrow_float(Type type, uint16_t bits) {
  const NarrowFormat format = format_of(type);
  const int sign = 1 << (type.bits - 1);
  const int magnitude = bits & (sign - 1);
  const int exponent = std::max(magnitude >> format.fraction_bits, 1);
  const int significand = magnitude - ((exponent - 1) << format.fraction_bits);
  double value = std::ldexp(significand, exponent - format.bias - format.fraction_bits);
  if (type.code == Type::Code::E4M3) {
    if (magnitude == 0x7F) value = NAN;
  } else if (magnitude >= format.infinity()) {
    value = magnitude == format.infinity() ? INFINITY : NAN;
  }
  return (bits & sign) != 0 ? -value : value;
}

}  // namespace tw::ir
