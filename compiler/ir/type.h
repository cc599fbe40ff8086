#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tw::ir {

/// The type of a value: a scalar, or a vector of `lanes` scalars.
struct Type {
  enum class Code : uint8_t { Void, Bool, Int, UInt, Float, BFloat, Pointer, E4M3, E5M2 };

  Code code = Code::Void;
  uint8_t bits = 0;  ///< Of one lane in memory; a bool takes 8.
  uint16_t lanes = 1;

  constexpr bool is_bool() const { return code == Code::Bool; }
  constexpr bool is_integer() const { return code == Code::Int || code == Code::UInt; }
  constexpr bool is_float8() const { return code == Code::E4M3 || code == Code::E5M2; }
  constexpr bool is_float() const { return code == Code::Float || code == Code::BFloat || is_float8(); }
  constexpr bool is_narrow_float() const { return is_float() && bits < 32; }
  /// Scalar int32 and int64, the types of indices. Their arithmetic is assumed not to overflow.
  constexpr bool is_index() const { return code == Code::Int && bits >= 32 && lanes == 1; }
  constexpr bool is_vector() const { return lanes > 1; }
  constexpr int bytes() const { return bits / 8 * lanes; }
  constexpr Type with_lanes(int count) const { return {code, bits, static_cast<uint16_t>(count)}; }
  constexpr Type element() const { return with_lanes(1); }

  bool operator==(const Type&) const = default;
};

inline constexpr Type kVoid{};
inline constexpr Type kPointer{Type::Code::Pointer, 64};
inline constexpr Type kBool{Type::Code::Bool, 8};
inline constexpr Type kInt32{Type::Code::Int, 32};
inline constexpr Type kInt64{Type::Code::Int, 64};
inline constexpr Type kUInt16{Type::Code::UInt, 16};
/// A cast to either gives the largest finite value in place of a larger one. Only E5M2 has infinities.
inline constexpr Type kFloat8E4M3{Type::Code::E4M3, 8};
inline constexpr Type kFloat8E5M2{Type::Code::E5M2, 8};
inline constexpr Type kFloat16{Type::Code::Float, 16};
inline constexpr Type kBFloat16{Type::Code::BFloat, 16};
inline constexpr Type kFloat32{Type::Code::Float, 32};
inline constexpr Type kFloat64{Type::Code::Float, 64};

/// "float16", "int32x4".
std::string to_string(Type type);

/// The scalar type of that full name: bool, [u]int8 to [u]int64, float8_e4m3fn, float8_e5m2, [b]float16, float32 or
/// float64.
std::optional<Type> parse_type(std::string_view name);

/// `value` wrapped to an integer or bool type, and extended back to 64 bits.
int64_t wrap_to(Type type, int64_t value);

/// `value` rounded to the nearest value of a float type, ties to even.
double round_to(Type type, double value);

/// The greatest finite value of a float type.
double largest_finite(Type type);

/// The bits of `value`, rounded, as a float of 8 or 16 bits; and back.
uint16_t encode_narrow_float(Type type, double value);
double decode_narrow_float(Type type, uint16_t bits);

}  // namespace tw::ir
