#pragma once

#include <string>

namespace tw::cpu {

/// The C++ that defines a function that generated code calls; empty if there is none of that name.
/// A function on vectors ends its first type with the number of lanes: `tw_float16x8_to_float32`.
std::string prelude_function(const std::string& name);

}  // namespace tw::cpu
