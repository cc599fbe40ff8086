#pragma once

#include <string>

namespace tw::cpu {

/// The definition of a function that stands for dot-product instructions of x86, such as `tw_dot_int8x16` or
/// `tw_amx_bfloat16_2x2`; empty for any other name. They are inline assembly, so the host's compiler needs no flag.
std::string dot_function(const std::string& name);

}  // namespace tw::cpu
