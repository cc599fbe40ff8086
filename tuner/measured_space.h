#pragma once

#include <string>
#include <vector>

#include "tuner/strategy.h"

namespace tw::tuner {

/// Distinct configs in the file's order, each with its time, or none if it failed. At least one has a time.
using MeasuredSpace = std::vector<Prior::Trial>;

/// Reads a CSV file, a T4 results file or a Kernel Tuner cache file, whichever the contents are. Throws Error.
MeasuredSpace read_measured_space(const std::string& path);

}  // namespace tw::tuner
