#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tuner/formula.h"

namespace tw::tuner {

/// A tensor's description as it was written, before a problem gives its numbers.
struct InputForm {
  tensors::Description description;  ///< Without its numbers.
  std::vector<Formula> numbers;
  std::optional<Formula> list;  ///< In their place, one expression that gives them all.

  /// Throws Error.
  tensors::Description for_problem(const Arguments& problem) const;
};

/// A .npy file's path, or a description.
using Input = std::variant<std::string, InputForm>;

/// An item of a job's `inputs`. Throws Error.
Input read_input(const JsonNode& node);

/// What follows `--input NAME=`: such an object, or else a path. Throws Error.
Input parse_input(const std::string& name, const std::string& text);

}  // namespace tw::tuner
