#pragma once

#include <optional>
#include <utility>
#include <vector>

namespace tw::results {

/// How one program's times stand to another's, by the medians of their rounds.
struct Difference {
  double log_ratio = 0;  ///< Of the second's time to the first's.
  double error = 0;      ///< Its standard error.
  double chance = 1;     ///< Of so large a ratio, either way, between two programs that are equally fast.

  /// Whether we claim it: it is significant at 1%, and large enough to outlast another day and another card.
  bool is_claimed() const;
  /// Whether more rounds are unlikely to change that. It takes a stricter level, as a test that is repeated until it
  /// passes errs more often than its level says.
  bool is_settled() const;
};

/// A paired t-test on the logarithms of the rounds' medians, so that what slows a whole round cancels out. From 10
/// rounds on, the largest and the smallest tenth of the ratios are trimmed (Tukey and McLaughlin).
/// Both lists have one length, of at least 2.
Difference compare_rounds(const std::vector<double>& first, const std::vector<double>& second);

/// The fewest rounds that say anything of their own noise.
inline constexpr size_t kFewestRounds = 3;

/// For rounds that ran apart: Welch's t-test on their logarithms, less the largest and the smallest fifth (Yuen). The
/// ratio is that of the medians. A list of under kFewestRounds is taken to be as noisy as the other, which is not such.
Difference compare_runs(const std::vector<double>& first, const std::vector<double>& second);

/// The 95% interval around the rounds' median, by the same estimate of their noise. Nothing for under kFewestRounds.
std::optional<std::pair<double, double>> interval_of(const std::vector<double>& rounds);

/// The chance that Student's t, with that many degrees of freedom, is at least as far from 0.
double two_sided_chance(double t, int freedom);

}  // namespace tw::results
