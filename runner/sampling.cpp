#include "runner/sampling.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tw::runner {
namespace {

using Samples = std::vector<double>;

// Times are sums of samples, in microseconds.
constexpr double kWarmUp = 25e3;      // Long enough for clocks to rise.
constexpr double kBatch = 10e3;       // Between two looks at the samples.
constexpr double kAtLeast = 60e3;     // So that one brief disturbance cannot move the median.
constexpr double kCap = 400e3;        // Then kFewSamples will do, steady or not.
constexpr double kLongCap = 2e6;      // Then kFewestSamples will do.
constexpr size_t kMostSamples = 200;  // Also of the warm-up.
constexpr size_t kFewSamples = 5;
constexpr size_t kFewestSamples = 3;
constexpr double kSteady = 0.005;  // The median's standard error, relative to it.

double total(const Samples& samples) { return std::accumulate(samples.begin(), samples.end(), 0.0); }

bool is_steady(Samples samples) {
  std::ranges::sort(samples);
  const size_t count = samples.size();
  // For normal noise, the median's standard error is 0.93 times this.
  const double error = (samples[count * 3 / 4] - samples[count / 4]) / std::sqrt(count);
  return error <= kSteady * samples[count / 2];
}

bool is_enough(const Samples& samples, std::optional<double> best_us) {
  const size_t count = samples.size();
  const double spent = total(samples);
  if (count >= kMostSamples) return true;
  if (count >= 2 && best_us && std::ranges::min(samples) > kClearLoss * *best_us) return true;
  if (count >= kFewestSamples && spent >= kLongCap) return true;
  return count >= kFewSamples && spent >= kAtLeast && (spent >= kCap || is_steady(samples));
}

int next_batch(size_t taken, double last_sample) {
  return static_cast<int>(
      std::clamp(kBatch / std::max(last_sample, 1.0), 1.0, static_cast<double>(kMostSamples - taken)));
}

}  // namespace

Outcome collect_samples(const std::function<Outcome(int count)>& take, std::optional<double> best_us) {
  Outcome failure;
  std::optional<double> last_sample;
  const auto extend = [&](Samples& samples) {
    Outcome batch = take(last_sample ? next_batch(samples.size(), *last_sample) : 1);
    if (!batch.ok()) {
      failure = std::move(batch);
      return false;
    }
    samples.insert(samples.end(), batch.samples_us.begin(), batch.samples_us.end());
    last_sample = samples.back();
    return true;
  };

  Samples samples;
  while (total(samples) < kWarmUp && samples.size() < kMostSamples) {
    if (!extend(samples)) return failure;
  }
  // The check has run the kernel once already, so a run that is long beside any warming up is a fair sample.
  if (samples.size() > 1 || samples[0] < 2 * kWarmUp) samples.clear();
  while (!is_enough(samples, best_us)) {
    if (!extend(samples)) return failure;
  }
  return {.samples_us = std::move(samples)};
}

}  // namespace tw::runner
