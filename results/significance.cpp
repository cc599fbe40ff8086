#include "results/significance.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "results/records.h"

namespace tw::results {
namespace {

constexpr double kClaimedAt = 0.01;
constexpr double kSettledAt = 0.001;
constexpr double kLeastClaimed = 0.005;
constexpr double kShortest = 1e-9;

/// The logarithms of some rounds, as Yuen's test sees them.
struct Trimmed {
  explicit Trimmed(std::vector<double> values) {
    for (double& value : values) value = std::log(std::max(value, kShortest));
    std::ranges::sort(values);
    const auto cut = std::ssize(values) / 5;
    kept = static_cast<double>(std::ssize(values) - 2 * cut);
    mean = std::accumulate(values.begin() + cut, values.end() - cut, 0.0) / kept;
    std::fill_n(values.begin(), cut, values[cut]);
    std::fill_n(values.rbegin(), cut, values.rbegin()[cut]);
    const double centre = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    for (const double value : values) variance += (value - centre) * (value - centre);
    variance /= std::max(kept * (kept - 1), 1.0);
  }

  double kept = 0;
  double mean = 0;
  double variance = 0;  ///< Of the mean.
};

}  // namespace

bool Difference::is_claimed() const { return chance < kClaimedAt && std::abs(log_ratio) >= kLeastClaimed; }

bool Difference::is_settled() const {
  const bool surely_small = std::abs(log_ratio) + 3 * error < 2 * kLeastClaimed;
  return chance < kSettledAt || surely_small;
}

Difference compare_rounds(const std::vector<double>& first, const std::vector<double>& second) {
  std::vector<double> ratios(first.size());
  std::ranges::transform(first, second, ratios.begin(),
                         [](double a, double b) { return std::log(std::max(b, kShortest) / std::max(a, kShortest)); });
  std::ranges::sort(ratios);
  const auto cut = std::ssize(ratios) / 10;
  const auto kept = static_cast<double>(std::ssize(ratios) - 2 * cut);
  Difference difference{.log_ratio = std::accumulate(ratios.begin() + cut, ratios.end() - cut, 0.0) / kept};

  std::fill_n(ratios.begin(), cut, ratios[cut]);
  std::fill_n(ratios.rbegin(), cut, ratios.rbegin()[cut]);
  const double centre = std::accumulate(ratios.begin(), ratios.end(), 0.0) / static_cast<double>(ratios.size());
  double squares = 0;
  for (const double ratio : ratios) squares += (ratio - centre) * (ratio - centre);
  difference.error = std::sqrt(squares / (kept * (kept - 1)));
  difference.chance =
      two_sided_chance(difference.log_ratio / std::max(difference.error, kShortest), static_cast<int>(kept) - 1);
  return difference;
}

Difference compare_runs(const std::vector<double>& first, const std::vector<double>& second) {
  Trimmed a(first);
  Trimmed b(second);
  double freedom = std::max(a.kept, b.kept) - 1;
  if (first.size() < kFewestRounds) {
    a.variance = b.variance * b.kept / a.kept;
  } else if (second.size() < kFewestRounds) {
    b.variance = a.variance * a.kept / b.kept;
  } else if (a.variance + b.variance > 0) {
    freedom = std::pow(a.variance + b.variance, 2) /
              (a.variance * a.variance / (a.kept - 1) + b.variance * b.variance / (b.kept - 1));
  }
  const double error = std::sqrt(a.variance + b.variance);
  return {.log_ratio = std::log(std::max(median(second), kShortest) / std::max(median(first), kShortest)),
          .error = error,
          .chance = two_sided_chance((b.mean - a.mean) / std::max(error, kShortest),
                                     std::max(static_cast<int>(std::lround(freedom)), 1))};
}

std::optional<std::pair<double, double>> interval_of(const std::vector<double>& rounds) {
  if (rounds.size() < kFewestRounds) return std::nullopt;
  const Trimmed logs(rounds);
  double t = 0;
  for (double step = 8; step > 1e-4; step /= 2) {
    if (two_sided_chance(t + step, static_cast<int>(logs.kept) - 1) > 0.05) t += step;
  }
  const double factor = std::exp(t * std::sqrt(logs.variance));
  return std::pair(median(rounds) / factor, median(rounds) * factor);
}

// The finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4.
double two_sided_chance(double t, int freedom) {
  const double angle = std::atan(std::abs(t) / std::sqrt(freedom));
  const double cosine = std::cos(angle);
  const bool odd = freedom % 2 == 1;
  double term = odd ? cosine : 1;
  double sum = 0;
  for (int power = odd ? 1 : 0; power <= freedom - 2; power += 2) {
    sum += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  const double inside = odd ? 2 / std::numbers::pi * (angle + std::sin(angle) * sum) : std::sin(angle) * sum;
  return std::max(0.0, 1 - inside);
}

}  // namespace tw::results
