#pragma once

#include <string>

namespace tw::cuda {

/// The definition of a function that `lower_atomics` calls for an instruction; empty for any other name.
std::string atomic_function(const std::string& name);

}  // namespace tw::cuda
