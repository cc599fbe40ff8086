#include "runner/control_watch.h"

#include <algorithm>

#include "compiler/source/error.h"
#include "runner/session.h"

namespace tw::runner {
namespace {

std::optional<double> median_of_control(Session& session, double timeout_seconds) {
  constexpr int kWarmUpRuns = 4;
  constexpr int kSamples = 9;
  try {
    std::vector<double> samples = session.time_control(kWarmUpRuns + kSamples, timeout_seconds).samples_us;
    if (samples.size() != kWarmUpRuns + kSamples) return std::nullopt;
    std::sort(samples.begin() + kWarmUpRuns, samples.end());
    return samples[kWarmUpRuns + kSamples / 2];
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void ControlWatch::update(Session& session, double timeout_seconds) {
  constexpr int kMostFailures = 3;
  constexpr int kPauseOverCost = 50;
  if (failures_ >= kMostFailures || !session.has_control()) return;
  const Clock::time_point start = Clock::now();
  latest_us_ = median_of_control(session, timeout_seconds);
  failures_ = latest_us_ ? 0 : failures_ + 1;
  const Clock::time_point end = Clock::now();
  due_ = end + kPauseOverCost * (end - start);
}

void ControlWatch::stamp(Outcome& outcome) const {
  if (latest_us_ && !outcome.samples_us.empty()) outcome.conditions["control_us"] = *latest_us_;
}

}  // namespace tw::runner
