#pragma once

#include <string>
#include <string_view>

namespace tw::emit {

/// The definition, in plain C++, of a conversion between float32 and a float8 such as `tw_float32_to_float8_e5m2`;
/// empty for any other name.
std::string float8_conversion(const std::string& name, std::string_view qualifiers);

}  // namespace tw::emit
