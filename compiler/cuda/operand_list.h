#pragma once

#include <fmt/core.h>

#include <string>

namespace tw::cuda {

/// `pattern` for each number from `first` to below `first + count`, with commas between.
inline std::string numbered(std::string_view pattern, int count, int first = 0) {
  std::string list;
  for (int number = first; number < first + count; ++number) {
    list += (list.empty() ? "" : ", ") + fmt::format(fmt::runtime(pattern), number);
  }
  return list;
}

}  // namespace tw::cuda
