#pragma once

#include <string>

namespace tw::cpu {

/// The definition of a conversion between vectors of float32 and a float8, such as `tw_float8_e5m2x8_to_float32`; empty
/// for any other name. Each lane gets what the scalar conversion gives.
std::string vector_float8_conversion(const std::string& name);

}  // namespace tw::cpu
