#pragma once

#include <functional>
#include <optional>

#include "runner/outcome.h"

namespace tw::runner {

/// A kernel is clearly slower than another if its fastest sample takes this many times the other's median.
inline constexpr double kClearLoss = 1.25;
/// A busy neighbour on the same core can slow a kernel by up to this much, for some tens of milliseconds.
inline constexpr double kBeyondDisturbance = 2;

struct MedianInterval {
  double low = 0;
  double high = 0;
};

/// Two of the samples, between which the median of their distribution lies with a confidence of 95% or more, whatever
/// that distribution is. Nothing for fewer than six.
std::optional<MedianInterval> median_interval(std::vector<double> samples);

/// Warms a kernel up, then takes samples until their median's interval is tight, a cap is met, or the kernel is clearly
/// slower than `best_us`. Batches that were slowed are dropped, up to a cap of their own, unless there are no others.
/// `take` gives that many samples; its first Outcome that is not Ok is the result.
Outcome collect_samples(const std::function<Outcome(int count)>& take, std::optional<double> best_us);

}  // namespace tw::runner
