#include "tuner/search/surrogate.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>
#include "tuner/search/thin_out.h"

namespace tw::tuner::search {
namespace {

constexpr size_t kMostSpeeds = 208;
constexpr size_t kMostVerdicts = 128;
constexpr double kLeastSpread = 0.05;  // Of speeds, so that a few equal ones do not make the model sure.
constexpr double kLeastChance = 1e-4;
constexpr double kNoChance = 1e-100;
constexpr double kSafe = 0.7;

double normal_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

double expected_improvement(const Prediction& prediction, double to_beat) {
  const double z = (prediction.mean - to_beat) / prediction.deviation;
  const double density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return prediction.deviation * std::max(z * normal_below(z) + density, 0.0);
}

std::vector<uint64_t> configs_of(const std::vector<Trial>& trials, const std::vector<size_t>& chosen) {
  std::vector<uint64_t> configs(chosen.size());
  std::ranges::transform(chosen, configs.begin(), [&](size_t at) { return trials[at].config; });
  return configs;
}

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

void flatten_slower_half(std::vector<double>& speeds) {
  if (speeds.size() < 4) return;
  std::vector<double> sorted = speeds;
  std::ranges::sort(sorted);
  const double median = sorted[sorted.size() / 2];
  for (double& speed : speeds) speed = std::max(speed, median + (speed - median) / 4);
}

}  // namespace

SpeedModel::SpeedModel(const std::vector<Column>& columns, Encoder encode, bool flattens)
    : process_(columns), encode_(std::move(encode)), flattens_(flattens) {}

void SpeedModel::learn(const std::vector<Trial>& trials, const std::vector<uint64_t>& pending) {
  std::vector<size_t> timed;
  for (size_t at = 0; at < trials.size(); ++at) {
    if (trials[at].has_time()) timed.push_back(at);
  }
  const auto time_of = [&](size_t at) { return trials[at].outcome.time; };
  const double best = time_of(std::ranges::min(timed, {}, time_of));

  std::erase_if(studied_, [&](size_t at) { return !trials[at].has_time(); });
  for (const size_t at : timed) {
    if (at >= considered_) studied_.push_back(at);
  }
  considered_ = trials.size();
  // The length scales are learned ever more rarely; in between, a trial only adds a row to the fit.
  int steps = 0;
  if (timed.size() >= next_refit_ || studied_.empty()) {
    steps = next_refit_ == 0 ? 6 : 2;
    next_refit_ = timed.size() + 1 + std::min<size_t>(timed.size() / 20, 24);
    studied_ = timed;
    std::ranges::stable_sort(studied_, {}, time_of);
    thin_out(studied_, kMostSpeeds);
  }

  std::vector<double> speeds(studied_.size());
  std::ranges::transform(studied_, speeds.begin(), [&](size_t at) { return best / time_of(at); });
  if (flattens_) flatten_slower_half(speeds);
  const double mean = mean_of(speeds);
  double squares = kLeastSpread * kLeastSpread;
  for (const double speed : speeds) squares += (speed - mean) * (speed - mean);
  const double scale = std::sqrt(squares / static_cast<double>(speeds.size()));
  process_.fit(encode_(configs_of(trials, studied_)), speeds, mean, scale, steps);
  to_beat_ = 1;
  if (pending.empty()) return;
  const Points points = encode_(pending);
  to_beat_ = std::max<double>(to_beat_, std::ranges::max(process_.means(points)));
  process_.assume(points);
}

std::vector<double> SpeedModel::gains(const std::vector<uint64_t>& configs, double doubt) const {
  std::vector<double> gains;
  gains.reserve(configs.size());
  for (Prediction prediction : process_.predict(encode_(configs))) {
    prediction.deviation *= static_cast<float>(doubt);
    gains.push_back(expected_improvement(prediction, to_beat_));
  }
  return gains;
}

FailureModel::FailureModel(const std::vector<Column>& columns, Encoder encode)
    : process_(columns), encode_(std::move(encode)) {}

void FailureModel::learn(const std::vector<Trial>& trials) {
  has_failures_ = !std::ranges::all_of(trials, &Trial::has_time);
  if (!has_failures_) return;
  // Where configs fail the speed model learns nothing and stays hopeful, which would outweigh any small chance.
  const Trial& last = trials.back();
  const Trial& before = trials[trials.size() - std::min<size_t>(trials.size(), 2)];
  is_wary_ = last.outcome.kind == Observation::Kind::Failed || before.outcome.kind == Observation::Kind::Failed ||
             (!last.has_time() && !before.has_time());
  for (; considered_ < trials.size(); ++considered_) studied_.push_back(considered_);
  const bool refits = trials.size() >= next_refit_;
  if (refits) {
    next_refit_ = trials.size() + 1 + std::min<size_t>(trials.size() / 8, 32);
    // Either kind keeps its share of the fit, however rare it is, and the latest of each count most.
    std::vector<size_t> failed;
    studied_.clear();
    for (size_t at = trials.size(); at-- > 0;) (trials[at].has_time() ? studied_ : failed).push_back(at);
    thin_out(studied_, kMostVerdicts / 2);
    thin_out(failed, kMostVerdicts / 2);
    studied_.insert(studied_.end(), failed.begin(), failed.end());
  }
  std::vector<double> verdicts(studied_.size());
  std::ranges::transform(studied_, verdicts.begin(), [&](size_t at) { return trials[at].has_time() ? 1 : 0; });
  process_.fit(encode_(configs_of(trials, studied_)), verdicts, mean_of(verdicts), 0.4, refits ? 2 : 0);
}

std::vector<double> FailureModel::chances(const std::vector<uint64_t>& configs) const {
  std::vector<double> chances(configs.size(), 1);
  if (!has_failures_) return chances;
  std::ranges::transform(process_.means(encode_(configs)), chances.begin(), [&](float mean) {
    return is_wary_ && mean < kSafe ? kNoChance : std::max(normal_below((mean - 0.5) / 0.2), kLeastChance);
  });
  return chances;
}

}  // namespace tw::tuner::search
