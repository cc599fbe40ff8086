#pragma once

#include <optional>
#include <string>

#include "tuner/tunables.h"

namespace tw::tuner {

/// What the parameter `name` does, from traces with other values for it than that in `start`, which gave `at_start`.
/// Nothing if it is no tunable. `is_guessed` says that its value in `start` is a guess.
std::optional<Tunable> find_use(const Prober& prober, const Arguments& start, const Probe& at_start,
                                const std::string& name, bool is_guessed);

}  // namespace tw::tuner
