#pragma once

#include <functional>
#include <optional>

#include "runner/outcome.h"

namespace tw::runner {

/// A kernel is clearly slower than another if its fastest sample takes this many times the other's median.
inline constexpr double kClearLoss = 1.25;

/// Warms a kernel up, then takes samples until their median is steady, a time cap is reached, or the kernel is clearly
/// slower than `best_us`. `take` gives that many samples; its first Outcome that is not Ok is the result.
Outcome collect_samples(const std::function<Outcome(int count)>& take, std::optional<double> best_us);

}  // namespace tw::runner
