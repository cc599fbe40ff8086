#pragma once

#include <string_view>

namespace tw::python {

inline constexpr auto kNowhere = std::string_view::npos;

inline bool is_one_of(char c, std::string_view set) { return set.find(c) != kNowhere; }

}  // namespace tw::python
