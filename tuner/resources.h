#pragma once

#include <optional>

#include "results/records.h"
#include "runner/device.h"

namespace tw::tuner {

/// From ptxas's report and the launch recipe; nothing unless the program was built for a GPU.
std::optional<results::Resources> resources_of(const runner::Program& program, const Target& target);

}  // namespace tw::tuner
