#pragma once

#include <string>

namespace tw::cuda {

/// The definition of a function of the prelude that only sm_90a has; empty for any other name.
std::string hopper_function(const std::string& name);

}  // namespace tw::cuda
