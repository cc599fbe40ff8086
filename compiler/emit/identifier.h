#pragma once

#include <string>
#include <string_view>

namespace tw::emit {

/// A user's name as an identifier that means nothing else in C++ or CUDA. Most names stay as they are.
std::string identifier(std::string_view name);

}  // namespace tw::emit
