#include <algorithm>
#include <bit>

#include "runner/emulator/instructions/sets.h"

namespace tw::emulator {
namespace {

uint64_t low_bits(uint64_t count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

Type take_integer_type(Decoder& decoder) {
  const Type type = decoder.take_type();
  decoder.require(!type.is_float());
  return type;
}

/// For `function(type, a, b, c)`, on the operands' bits.
template <size_t arity, auto function>
Action plain(Decoder& decoder) {
  const Type type = take_integer_type(decoder);
  return in_each_lane(decoder, arity, type, [type](uint64_t a, uint64_t b, uint64_t c) {
    return static_cast<uint64_t>(function(type, a, b, c));
  });
}

/// The part of `a * b` that the modifier names.
auto take_product(Decoder& decoder, const Type& type) {
  const std::string_view part = decoder.take_any({"lo", "hi", "wide"});
  decoder.require(!part.empty());
  return [type, shift = part == "hi" ? type.bits : 0](uint64_t a, uint64_t b) {
    using Unsigned = unsigned __int128;
    return static_cast<uint64_t>(static_cast<Unsigned>(value_of(type, a)) * static_cast<Unsigned>(value_of(type, b)) >>
                                 shift);
  };
}

/// `a + b`, `a - b` or `a * b + c`, with the carry flag.
Action with_carry(Decoder& decoder, const Type& type, char operation, bool reads_carry, bool writes_carry) {
  std::function<uint64_t(uint64_t, uint64_t)> first = [](uint64_t a, uint64_t) { return a; };
  if (operation == '*') first = take_product(decoder, type);
  const Reg d = decoder.destination(0), a = decoder.source(1), b = decoder.source(2);
  const Reg second = operation == '*' ? decoder.source(3) : b;
  const Reg carry_in = reads_carry ? decoder.rows.hidden("carry") : decoder.rows.constant(0);
  const Reg carry_out = decoder.rows.hidden(writes_carry ? "carry" : "sink");
  return [=, mask = low_bits(type.bits)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) {
      const Wide rest = Wide{warp[second][lane] & mask} + (warp[carry_in][lane] & 1);
      const Wide sum = Wide{first(warp[a][lane], warp[b][lane]) & mask} + (operation == '-' ? -rest : rest);
      warp[d][lane] = static_cast<uint64_t>(sum);
      warp[carry_out][lane] = static_cast<uint64_t>(sum >> type.bits) & 1;
    }
  };
}

template <char operation, bool reads_carry>
Action sum(Decoder& decoder) {
  const Type type = take_integer_type(decoder);
  const bool writes_carry = decoder.take("cc");
  if (reads_carry || writes_carry) return with_carry(decoder, type, operation, reads_carry, writes_carry);
  if (operation == '*') {
    return in_each_lane(decoder, 3, type, [product = take_product(decoder, type)](uint64_t a, uint64_t b, uint64_t c) {
      return product(a, b) + c;
    });
  }
  return in_each_lane(decoder, 2, type,
                      [](uint64_t a, uint64_t b, uint64_t) { return operation == '+' ? a + b : a - b; });
}

Action multiply(Decoder& decoder) {
  const Type type = take_integer_type(decoder);
  return in_each_lane(decoder, 2, type, [product = take_product(decoder, type)](uint64_t a, uint64_t b, uint64_t) {
    return product(a, b);
  });
}

// A division by zero gives what the chip likes.
Wide quotient(Type type, uint64_t a, uint64_t b, uint64_t) {
  return type.extend(b) == 0 ? -1 : value_of(type, a) / value_of(type, b);
}
Wide remainder(Type type, uint64_t a, uint64_t b, uint64_t) {
  return type.extend(b) == 0 ? -1 : value_of(type, a) % value_of(type, b);
}
Wide least(Type type, uint64_t a, uint64_t b, uint64_t) { return std::min(value_of(type, a), value_of(type, b)); }
Wide greatest(Type type, uint64_t a, uint64_t b, uint64_t) { return std::max(value_of(type, a), value_of(type, b)); }
Wide absolute(Type type, uint64_t a, uint64_t, uint64_t) { return std::max(value_of(type, a), -value_of(type, a)); }
uint64_t negative(Type, uint64_t a, uint64_t, uint64_t) { return -a; }
uint64_t bit_and(Type, uint64_t a, uint64_t b, uint64_t) { return a & b; }
uint64_t bit_or(Type, uint64_t a, uint64_t b, uint64_t) { return a | b; }
uint64_t bit_xor(Type, uint64_t a, uint64_t b, uint64_t) { return a ^ b; }
uint64_t bit_not(Type, uint64_t a, uint64_t, uint64_t) { return ~a; }
uint64_t shift_left(Type, uint64_t a, uint64_t b, uint64_t) { return kU32.extend(b) >= 64 ? 0 : a << kU32.extend(b); }
Wide shift_right(Type type, uint64_t a, uint64_t b, uint64_t) {
  return value_of(type, a) >> std::min<uint64_t>(kU32.extend(b), 64);
}
int ones(Type type, uint64_t a, uint64_t, uint64_t) { return std::popcount(type.extend(a)); }
int leading_zeros(Type type, uint64_t a, uint64_t, uint64_t) {
  return std::countl_zero(type.extend(a)) - (64 - type.bits);
}

uint64_t reversed(Type type, uint64_t a, uint64_t, uint64_t) {
  uint64_t result = 0;
  for (int bit = 0; bit < type.bits; ++bit) result = result << 1 | (a >> bit & 1);
  return result;
}

uint64_t field(Type type, uint64_t a, uint64_t start, uint64_t length) {
  const uint64_t mask = low_bits(length & 0xFF);
  const uint64_t bits = static_cast<uint64_t>(shift_right(type, a, start & 0xFF, 0)) & mask;
  return type.is_signed() && bits > mask / 2 ? bits | ~mask : bits;
}

Action insert_field(Decoder& decoder) {
  const Type type = take_integer_type(decoder);
  const Reg d = decoder.destination(0), a = decoder.source(1), b = decoder.source(2);
  return [=, start = decoder.source(3), length = decoder.source(4)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) {
      const uint64_t at = warp[start][lane] & 0xFF;
      const uint64_t mask = shift_left(type, low_bits(warp[length][lane] & 0xFF), at, 0);
      warp[d][lane] = (warp[b][lane] & ~mask) | (shift_left(type, warp[a][lane], at, 0) & mask);
    }
  };
}

Action find_bit(Decoder& decoder) {
  const Type type = take_integer_type(decoder);
  return in_each_lane(decoder, 1, type, [type, gives_shift = decoder.take("shiftamt")](uint64_t a, uint64_t, uint64_t) {
    const int position = 63 - std::countl_zero(value_of(type, a) < 0 ? ~type.extend(a) : type.extend(a));
    return static_cast<uint64_t>(gives_shift && position >= 0 ? type.bits - 1 - position : position);
  });
}

Action funnel_shift(Decoder& decoder) {
  const bool goes_left = decoder.take_any({"l", "r"}) == "l";
  const bool clamps = decoder.take_any({"clamp", "wrap"}) == "clamp";
  return in_each_lane(decoder, 3, take_integer_type(decoder), [=](uint64_t low, uint64_t high, uint64_t count) {
    const uint64_t both = high << 32 | kU32.extend(low);
    const uint64_t shift = clamps ? std::min<uint64_t>(kU32.extend(count), 32) : count % 32;
    return both >> (goes_left ? 32 - shift : shift);
  });
}

uint64_t permuted(Type, uint64_t low, uint64_t high, uint64_t choices) {
  const uint64_t both = high << 32 | kU32.extend(low);
  uint64_t result = 0;
  for (int byte = 0; byte < 4; ++byte) {
    const uint64_t choice = choices >> 4 * byte;
    const uint64_t chosen = both >> 8 * (choice & 7) & 0xFF;
    result |= ((choice & 8) != 0 ? (chosen >> 7) * 0xFF : chosen) << 8 * byte;
  }
  return result;
}

Action any_logic(Decoder& decoder) {
  return in_each_lane(decoder, 3, take_integer_type(decoder),
                      [table = decoder.number(4)](uint64_t a, uint64_t b, uint64_t c) {
                        uint64_t result = 0;
                        for (int row = 0; row < 8; ++row) {
                          if ((table >> row & 1) != 0)
                            result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
                        }
                        return result;
                      });
}

Action dot_of_bytes(Decoder& decoder) {
  const Type left{take_integer_type(decoder).kind, 8};
  const Type right{take_integer_type(decoder).kind, 8};
  return in_each_lane(decoder, 3, kU32, [=](uint64_t a, uint64_t b, uint64_t total) {
    for (int shift = 0; shift < 32; shift += 8) total += left.extend(a >> shift) * right.extend(b >> shift);
    return total;
  });
}

Action dot_of_halves_and_bytes(Decoder& decoder) {
  const std::string_view part = decoder.take_any({"lo", "hi"});
  decoder.require(!part.empty());
  const int first = part == "hi" ? 16 : 0;
  const Type left{take_integer_type(decoder).kind, 16};
  const Type right{take_integer_type(decoder).kind, 8};
  return in_each_lane(decoder, 3, kU32, [=](uint64_t a, uint64_t b, uint64_t total) {
    return total + left.extend(a) * right.extend(b >> first) + left.extend(a >> 16) * right.extend(b >> (first + 8));
  });
}

}  // namespace

const InstructionSet& integers() {
  static const InstructionSet set = {
      {"add", sum<'+', false>},
      {"addc", sum<'+', true>},
      {"sub", sum<'-', false>},
      {"subc", sum<'-', true>},
      {"mad", sum<'*', false>},
      {"madc", sum<'*', true>},
      {"mul", multiply},
      {"div", plain<2, quotient>},
      {"rem", plain<2, remainder>},
      {"min", plain<2, least>},
      {"max", plain<2, greatest>},
      {"abs", plain<1, absolute>},
      {"neg", plain<1, negative>},
      {"and", plain<2, bit_and>},
      {"or", plain<2, bit_or>},
      {"xor", plain<2, bit_xor>},
      {"not", plain<1, bit_not>},
      {"shl", plain<2, shift_left>},
      {"shr", plain<2, shift_right>},
      {"shf", funnel_shift},
      {"popc", plain<1, ones>},
      {"clz", plain<1, leading_zeros>},
      {"brev", plain<1, reversed>},
      {"bfe", plain<3, field>},
      {"bfi", insert_field},
      {"bfind", find_bit},
      {"prmt", plain<3, permuted>},
      {"lop3", any_logic},
      {"dp2a", dot_of_halves_and_bytes},
      {"dp4a", dot_of_bytes},
  };
  return set;
}

}  // namespace tw::emulator
