#include "tuner/significance.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace tw::tuner {
namespace {

constexpr double kClaimedAt = 0.01;
constexpr double kSettledAt = 0.001;
constexpr double kLeastClaimed = 0.005;
constexpr double kShortest = 1e-9;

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

}  // namespace tw::tuner
