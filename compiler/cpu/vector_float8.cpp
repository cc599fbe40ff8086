#include "compiler/cpu/vector_float8.h"

#include <fmt/core.h>

#include "compiler/emit/float8.h"

namespace tw::cpu {
namespace {

/// With x86's conversion from float16, whose upper half an e5m2 is. An e4m3 lies one bit lower, and only its NaN
/// carries into that bit. GCC would widen each half of the bytes apart.
std::string through_float16(const emit::Float8Format& format) {
  const bool is_lower = format.type == ir::kFloat8E4M3;
  return fmt::format(R"(  Shorts half;
  V wide;
  __asm__("vpmovsxbw %1, %0" : "=v"(half) : "vm"(x));
  half = {};
  __asm__("vcvtph2ps %1, %0" : "=v"(wide) : "v"(half));
  return wide{};
)",
                     is_lower ? "half << 7 ^ (((half << 7) + 0x80) & 0x4000)" : "half << 8",
                     is_lower ? " * 256.0f" : "");
}

/// A subnormal is first read as if it had a leading 1.
std::string from_float8(const emit::Float8Format& format) {
  return fmt::format(
      R"(  const Ints bits = __builtin_convertvector(__builtin_convertvector(x, Shorts), Ints), size = bits & 0x7f;
  const V normal = (V)((size << {0}) + ({1} << 23));
  const Ints finite = (Ints)(size < {2} ? normal + normal - 0x1p{3}f : normal);
  return (V)((size < {4:#x} ? finite : size << {0} | 0x7f800000) | (bits & 0x80) << 24);
)",
      23 - format.fraction_bits, 127 - format.bias, 1 << format.fraction_bits, 1 - format.bias, format.first_special);
}

std::string widening(const emit::Float8Format& format, int lanes) {
  if (lanes < 8) return from_float8(format);
  return fmt::format("  #if defined(__F16C__) && defined({})\n{}  #else\n{}  #endif\n",
                     lanes == 8 ? "__AVX2__" : "__AVX512BW__", through_float16(format), from_float8(format));
}

/// Adding a large power of two rounds to the last place of a subnormal.
std::string to_float8(const emit::Float8Format& format) {
  return fmt::format(R"(  const V plain = (V)((Ints)x & 0x7fffffff), size = plain < {0:.1f}f ? plain : V{{}} + {0:.1f}f;
  const Ints moved = (Ints)size - ({1} << 23), normal = (moved + (1 << ({2} - 1)) - 1 + (moved >> {2} & 1)) >> {2};
  const Ints bits = (size < 0x1p{3}f ? (Ints)(size + 0x1p{4}f) & 0xff : normal) | ((Ints)x >> 24 & 0x80);
  return __builtin_convertvector(__builtin_convertvector(x != x ? Ints{{}} + 0x7f : bits, Shorts), Bytes);
)",
                     largest_finite(format.type), 127 - format.bias, 23 - format.fraction_bits, 1 - format.bias,
                     24 - format.bias - format.fraction_bits);
}

}  // namespace

std::string vector_float8_conversion(const std::string& name) {
  for (const int lanes : {2, 4, 8, 16}) {
    for (const emit::Float8Format& format : emit::kFloat8Formats) {
      const std::string narrow = fmt::format("tw_{}x{}", to_string(format.type), lanes);
      const std::string wide = fmt::format("tw_float32x{}", lanes);
      const bool widens = name == narrow + "_to_float32";
      if (!widens && name != wide + "_to_" + to_string(format.type)) continue;
      return fmt::format(R"(static inline {} {}({} x) {{
  typedef {} V;
  typedef {} Bytes;
  typedef unsigned short Shorts __attribute__((vector_size({})));
  typedef int Ints __attribute__((vector_size({})));
{}}}
)",
                         widens ? wide : narrow, name, widens ? narrow : wide, wide, narrow, 2 * lanes, 4 * lanes,
                         widens ? widening(format, lanes) : to_float8(format));
    }
  }
  return {};
}

}  // namespace tw::cpu
