#pragma once

#include <functional>
#include <memory>
#include <string>

#include "runner/station.h"

// What a device can do at best: the roofs of a roofline, and a copy as the baseline of a kernel that memory bounds.
namespace tw::runner {

/// Runs an order on some station of the device's kind.
using RunOrder = std::function<std::vector<Outcome>(const std::shared_ptr<const Problem>&, const Order&)>;

/// "memory" and "cache" in bytes a second, read and written together; "vector", and each that `peak_name` gives, in
/// operations a second. One whose program fails is left out. Throws as `run` and `Device::build_source` do.
Readings measure_peaks(const Device& device, const RunOrder& run);

/// The peak that bounds a product of matrices of that type. That of float64 is not measured.
std::string peak_name(const Target& target, ir::Type operands);

struct Copy {
  Problem problem;
  Program program;
};

/// A copy that reads and writes that many bytes together. Throws Error, BuildFailure and Interrupted.
Copy make_copy(const Device& device, double bytes);

}  // namespace tw::runner
