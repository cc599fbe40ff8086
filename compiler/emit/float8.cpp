#include "compiler/emit/float8.h"

#include <fmt/core.h>

namespace tw::emit {

std::string float8_conversion(const std::string& name, std::string_view qualifiers) {
  for (const auto& [type, fraction, bias, first_special] : kFloat8Formats) {
    if (name == fmt::format("tw_{}_to_float32", to_string(type))) {
      return fmt::format(R"({} float {}(unsigned char x) {{
  const unsigned size = x & 0x7f, bits = size << {} | (size < {:#x} ? 0 : 0x7f800000);
  const float value = size < {} ? size * 0x1p{}f : __builtin_bit_cast(float, bits + (bits >> 30 ? 0 : {} << 23));
  return x & 0x80 ? -value : value;
}}
)",
                         qualifiers, name, 23 - fraction, first_special, 1 << fraction, 1 - bias - fraction,
                         127 - bias);
    }
    if (name != "tw_float32_to_" + to_string(type)) continue;
    // Adding a large power of two rounds to the last place of a subnormal.
    return fmt::format(R"({0} unsigned char {1}(float x) {{
  if (x != x) return 0x7f;
  const unsigned sign = __builtin_bit_cast(unsigned, x) >> 24 & 0x80;
  const float size = x > {2} || x < -{2} ? {2} : sign ? -x : x;
  if (size < 0x1p{3}f) return sign | (__builtin_bit_cast(unsigned, size + 0x1p{4}f) & 0xff);
  const unsigned bits = __builtin_bit_cast(unsigned, size) - ({5} << 23);
  return sign | (bits + (1 << ({6} - 1)) - 1 + (bits >> {6} & 1)) >> {6};
}}
)",
                       qualifiers, name, largest_finite(type), 1 - bias, 24 - bias - fraction, 127 - bias,
                       23 - fraction);
  }
  return {};
}

}  // namespace tw::emit
