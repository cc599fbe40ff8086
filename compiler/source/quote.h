#pragma once

#include <string>
#include <string_view>

namespace tw {

/// A C string literal of these bytes, in printable ASCII and on one line.
std::string quote(std::string_view text);

}  // namespace tw
