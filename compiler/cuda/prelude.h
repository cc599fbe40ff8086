#pragma once

#include <string>

namespace tw::cuda {

/// The CUDA that defines a function that generated code calls; empty if there is none of that name.
std::string prelude_function(const std::string& name);

}  // namespace tw::cuda
