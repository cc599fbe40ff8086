#pragma once

#include <array>
#include <string>
#include <string_view>

#include "compiler/ir/type.h"

namespace tw::emit {

struct Float8Format {
  ir::Type type;
  int fraction_bits;
  int bias;
  int first_special;  ///< The lowest bits that are no finite number.
};

inline constexpr std::array kFloat8Formats = {Float8Format{ir::kFloat8E4M3, 3, 7, 0x7F},
                                              Float8Format{ir::kFloat8E5M2, 2, 15, 0x7C}};

/// The definition, in plain C++, of a conversion between float32 and a float8 such as `tw_float32_to_float8_e5m2`;
/// empty for any other name.
std::string float8_conversion(const std::string& name, std::string_view qualifiers);

}  // namespace tw::emit
