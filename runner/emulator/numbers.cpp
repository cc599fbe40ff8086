#include "runner/emulator/numbers.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <map>
#include <vector>

namespace tw::emulator {
namespace {

/// It has no infinity, and its only NaN has every bit set.
constexpr Type kE4M3{Type::Kind::Float, 8, 4, 3};
constexpr Type kE5M2{Type::Kind::Float, 8, 5, 2};
constexpr Type kU8{Type::Kind::Unsigned, 8};
constexpr Type kS8{Type::Kind::Signed, 8};

double power_of_two(int exponent) { return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52); }

int bias(const Type& type) { return (1 << (type.exponent_bits - 1)) - 1; }

uint64_t nan_code(const Type& type) { return (uint64_t{1} << (type.exponent_bits + type.fraction_bits)) - 1; }

uint64_t largest_code(const Type& type) {
  return nan_code(type) - (type.exponent_bits == kE4M3.exponent_bits ? 1 : uint64_t{1} << type.fraction_bits);
}

double decode_narrow(const Type& type, uint64_t bits) {
  const uint64_t code = bits & nan_code(type);
  const int exponent = static_cast<int>(code >> type.fraction_bits);
  const int scale = std::max(exponent, 1);
  const uint64_t significand = code - (static_cast<uint64_t>(scale - 1) << type.fraction_bits);
  double size = static_cast<double>(significand) * power_of_two(scale - bias(type) - type.fraction_bits);
  if (code > largest_code(type)) size = code == largest_code(type) + 1 && code != nan_code(type) ? INFINITY : NAN;
  return (bits >> (type.bits - 1) & 1) != 0 ? -size : size;
}

bool rounds_up(Rounding rounding, bool negative, uint64_t whole, double rest) {
  switch (rounding) {
    case Rounding::NearestEven: return rest > 0.5 || (rest == 0.5 && whole % 2 == 1);
    case Rounding::NearestAway: return rest >= 0.5;
    case Rounding::Down: return negative && rest > 0;
    case Rounding::Up: return !negative && rest > 0;
    default: return false;
  }
}

/// The code of a finite size, which may be past the largest.
uint64_t round_size(const Type& type, double size, Rounding rounding, bool negative) {
  const int exponent = std::clamp(static_cast<int>(std::bit_cast<uint64_t>(size) >> 52) - 1023, 1 - bias(type), 512);
  const double scaled = std::min(size * power_of_two(type.fraction_bits - exponent), 0x1p62);
  const auto whole = static_cast<uint64_t>(scaled);
  return (static_cast<uint64_t>(exponent + bias(type) - 1) << type.fraction_bits) + whole +
         (rounds_up(rounding, negative, whole, scaled - static_cast<double>(whole)) ? 1 : 0);
}

template <const Type& type>
const float* table() {
  static const std::vector<float> values = [] {
    std::vector<float> all(size_t{1} << type.bits);
    for (size_t bits = 0; bits < all.size(); ++bits) all[bits] = static_cast<float>(type.decode(bits));
    return all;
  }();
  return values.data();
}

}  // namespace

double Type::decode(uint64_t value, int element) const {
  value >>= bits * element;
  if (!is_float()) {
    const uint64_t number = Type{kind, bits}.extend(value);
    return is_signed() ? static_cast<double>(static_cast<int64_t>(number)) : static_cast<double>(number);
  }
  if (bits == 64) return std::bit_cast<double>(value);
  if (bits == 32) return std::bit_cast<float>(static_cast<uint32_t>(value) & ~0U << (23 - fraction_bits));
  return decode_narrow(*this, value);
}

uint64_t Type::encode(double value, Rounding rounding, bool saturates) const {
  if (bits == 64) return std::bit_cast<uint64_t>(value);
  const int padding = bits - 1 - exponent_bits - fraction_bits;
  if (std::isnan(value)) return nan_code(*this) << padding;
  if (*this == kF32 && rounding == Rounding::NearestEven && !saturates) {
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  }
  const bool negative = std::signbit(value);
  const uint64_t largest = largest_code(*this);
  uint64_t code = std::isinf(value) ? largest + 1 : round_size(*this, std::abs(value), rounding, negative);
  if (code > largest) {
    const bool overflows = std::isinf(value) || rounds_up(rounding, negative, 0, 1);
    code = overflows && !saturates ? largest + 1 : largest;
  }
  return (negative ? uint64_t{1} << (bits - 1) : 0) | code << padding;
}

double Type::flush(double value) const {
  return std::abs(value) < power_of_two(1 - bias(*this)) ? std::copysign(0.0, value) : value;
}

std::optional<Type> parse_type(std::string_view name) {
  using enum Type::Kind;
  static const std::map<std::string_view, Type> types = {
      {"pred", kPredicate},  {"b8", {Bits, 8}},       {"b16", {Bits, 16}},   {"b32", {Bits, 32}}, {"b64", {Bits, 64}},
      {"u8", kU8},           {"u16", {Unsigned, 16}}, {"u32", kU32},         {"u64", kU64},       {"s8", kS8},
      {"s16", {Signed, 16}}, {"s32", kS32},           {"s64", {Signed, 64}}, {"e4m3", kE4M3},     {"e5m2", kE5M2},
      {"f16", kF16},         {"bf16", kBF16},         {"tf32", kTF32},       {"f32", kF32},       {"f64", kF64}};
  const bool is_pair = name.ends_with("x2");
  const auto found = types.find(name.substr(0, name.size() - (is_pair ? 2 : 0)));
  if (found == types.end() || (is_pair && (!found->second.is_float() || found->second.bits > 16))) return std::nullopt;
  Type type = found->second;
  type.elements = is_pair ? 2 : 1;
  return type;
}

const float* decoding_table(const Type& type) {
  if (!type.is_float()) return type.is_signed() ? table<kS8>() : table<kU8>();
  if (type.bits == 16) return type == kF16 ? table<kF16>() : table<kBF16>();
  return type == kE4M3 ? table<kE4M3>() : table<kE5M2>();
}

ScopedRounding::ScopedRounding(Rounding rounding) : changed_(rounding != Rounding::NearestEven) {
  if (changed_)
    std::fesetround(rounding == Rounding::Up ? FE_UPWARD : rounding == Rounding::Down ? FE_DOWNWARD : FE_TOWARDZERO);
}

ScopedRounding::~ScopedRounding() {
  if (changed_) std::fesetround(FE_TONEAREST);
}

}  // namespace tw::emulator
