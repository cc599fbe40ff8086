#pragma once

#include <string>
#include <string_view>

namespace tw::emit {

/// Generated source as it would be with no debug info.
std::string without_line_directives(std::string_view source);

}  // namespace tw::emit
