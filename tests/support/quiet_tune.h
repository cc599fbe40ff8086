#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace tw::test {

/// Runs TILEWRIGHT_TUNE_PROGRAM on the CPU and drops its output. Throws if it fails.
inline void tune_quietly(const std::string& arguments) {
  const std::string command = fmt::format("'{}' {} --device cpu >/dev/null 2>&1", TILEWRIGHT_TUNE_PROGRAM, arguments);
  if (std::system(command.c_str()) != 0) throw std::runtime_error("this failed: " + command);
}

}  // namespace tw::test
