#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tw::emulator {

enum class Rounding : uint8_t { NearestEven, NearestAway, TowardZero, Down, Up };

/// PTX ISA, "Fundamental Types" and "Alternate Floating-Point Data Formats".
struct Type {
  enum class Kind : uint8_t { Bits, Unsigned, Signed, Float };

  Kind kind = Kind::Bits;
  int bits = 0;  ///< Of one element. A predicate has 1.
  int exponent_bits = 0;
  int fraction_bits = 0;
  int elements = 1;  ///< Packed in a register, the first in the low bits.

  bool is_float() const { return kind == Kind::Float; }
  bool is_signed() const { return kind == Kind::Signed; }
  int bytes() const { return bits * elements / 8; }
  bool operator==(const Type&) const = default;

  /// The low bits of a register, with the sign of a signed type spread over the rest.
  uint64_t extend(uint64_t value) const {
    const int unused = 64 - bits * elements;
    return is_signed() ? static_cast<int64_t>(value << unused) >> unused : value << unused >> unused;
  }

  /// The value of an element of a register. A tf32 loses its 13 low bits.
  double decode(uint64_t value, int element = 0) const;

  /// The bits of a float element. One that `saturates` gives its largest number in place of infinity.
  uint64_t encode(double value, Rounding rounding = Rounding::NearestEven, bool saturates = false) const;

  /// Zero, if the value is subnormal in this type.
  double flush(double value) const;
};

inline constexpr Type kPredicate{Type::Kind::Bits, 1};
inline constexpr Type kU32{Type::Kind::Unsigned, 32};
inline constexpr Type kS32{Type::Kind::Signed, 32};
inline constexpr Type kU64{Type::Kind::Unsigned, 64};
inline constexpr Type kF16{Type::Kind::Float, 16, 5, 10};
inline constexpr Type kBF16{Type::Kind::Float, 16, 8, 7};
inline constexpr Type kTF32{Type::Kind::Float, 32, 8, 10};
inline constexpr Type kF32{Type::Kind::Float, 32, 8, 23};
inline constexpr Type kF64{Type::Kind::Float, 64, 11, 52};

/// The type of a name such as "bf16x2".
std::optional<Type> parse_type(std::string_view name);

/// `decode` of every value of a type of up to 16 bits.
const float* decoding_table(const Type& type);

/// While it lives, the host's arithmetic rounds that way.
class ScopedRounding {
 public:
  explicit ScopedRounding(Rounding rounding);
  ~ScopedRounding();
  ScopedRounding(const ScopedRounding&) = delete;
  ScopedRounding& operator=(const ScopedRounding&) = delete;

 private:
  bool changed_;
};

}  // namespace tw::emulator
