#include "runner/sampling.h"

#include <algorithm>
#include <cmath>

#include "runner/tally.h"

namespace tw::runner {
namespace {

// Times are sums of samples and of the preparations for them, in microseconds.
constexpr double kWarmUp = 25e3;      // Long enough for clocks to rise.
constexpr double kBatch = 10e3;       // Between two looks at the samples.
constexpr double kAtLeast = 60e3;     // So that one brief disturbance cannot move the median.
constexpr double kCap = 300e3;        // Then kFewSamples will do, tight or not.
constexpr double kLongCap = 2e6;      // Then kFewestSamples will do.
constexpr size_t kMostSamples = 200;  // Also of the warm-up.
constexpr size_t kFewSamples = 5;
constexpr size_t kFewestSamples = 3;
constexpr double kTight = 0.02;  // The width of the median's interval, relative to its lower end.

bool is_tight(const std::vector<double>& samples) {
  const std::optional<MedianInterval> interval = median_interval(samples);
  return interval && interval->high - interval->low <= kTight * interval->low;
}

bool meets_cap(const Tally::Pile& pile) {
  const size_t count = pile.samples_us.size();
  return count >= kMostSamples || (count >= kFewSamples && pile.spent_us >= kCap) ||
         (count >= kFewestSamples && pile.spent_us >= kLongCap);
}

/// `loss` is the fastest run, warm-up included, over the best candidate's time.
bool is_enough(const Tally& tally, double loss) {
  const std::vector<double>& samples = tally.sound().samples_us;
  if (meets_cap(tally.sound()) || meets_cap(tally.slowed())) return true;
  const bool has_lasted = tally.sound().spent_us >= kAtLeast;
  if (samples.size() >= 2 && loss > (has_lasted ? kClearLoss : kBeyondDisturbance)) return true;
  return has_lasted && is_tight(samples);
}

}  // namespace

// The number of samples below the true median is binomial, whatever their distribution. So the median lies below
// sample k, counted from 0 in rising order, with the chance that k or fewer of n fair coins fall heads.
std::optional<MedianInterval> median_interval(std::vector<double> samples) {
  constexpr double kTail = 0.025;
  const auto count = static_cast<double>(samples.size());
  std::optional<size_t> outside;
  double log_chance = count * std::log(0.5);
  for (double heads = 0, tail = std::exp(log_chance); tail <= kTail; ++heads) {
    outside = static_cast<size_t>(heads);
    log_chance += std::log((count - heads) / (heads + 1));
    tail += std::exp(log_chance);
  }
  if (!outside) return std::nullopt;
  std::ranges::sort(samples);
  return MedianInterval{samples[*outside], samples[samples.size() - 1 - *outside]};
}

Outcome collect_samples(const std::function<Outcome(int count)>& take, std::optional<double> best_us) {
  Tally tally;
  double run_us = kBatch;  // What the last run cost. The first comes alone.
  double fastest_us = HUGE_VAL;
  const auto extend = [&] {
    const auto room = static_cast<double>(kMostSamples - tally.sound().samples_us.size());
    const auto count = static_cast<int>(std::clamp(kBatch / std::max(run_us, 1.0), 1.0, room));
    const Outcome batch = take(count);
    tally.add(batch);
    if (!batch.ok()) return;
    run_us = batch.samples_us.back() + batch.untimed_us / count;
    fastest_us = std::min(fastest_us, std::ranges::min(batch.samples_us));
  };
  const auto runs = [&] { return tally.sound().samples_us.size() + tally.slowed().samples_us.size(); };
  const auto spent_us = [&] { return tally.sound().spent_us + tally.slowed().spent_us; };

  while (tally.ok() && spent_us() < kWarmUp && runs() < kMostSamples) extend();
  // The check has run the kernel once already, so a run that is as long as the warm-up is a fair sample.
  if (tally.ok() && (runs() > 1 || tally.outcome().samples_us[0] < kWarmUp)) tally = {};
  while (tally.ok() && !is_enough(tally, best_us ? fastest_us / *best_us : 0)) extend();
  return tally.outcome();
}

}  // namespace tw::runner
