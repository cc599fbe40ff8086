#pragma once

#include <string>
#include <string_view>

namespace tw::cpu {

/// Whether the prelude has this function of math.h for vectors of float32, under a name such as `tw_exp_float32x16`.
bool has_vector_form(std::string_view function);

/// The definition of the function of such a name; empty for any other.
std::string vector_math_function(const std::string& name);

}  // namespace tw::cpu
