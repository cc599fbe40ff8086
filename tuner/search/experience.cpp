#include "tuner/search/experience.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tw::tuner::search {
namespace {

constexpr size_t kWinners = 32;
constexpr size_t kSampleSize = 96;
constexpr size_t kMostPredictions = size_t{1} << 17;
constexpr int kFitSteps = 12;

bool has_time(const Prior::Trial& trial) { return trial.time && std::isfinite(*trial.time) && *trial.time > 0; }

uint32_t nearest_level(const Parameter& parameter, const Literal* value) {
  if (const std::optional<uint32_t> level = parameter.level_of(value)) return *level;
  const std::vector<double>& numbers = parameter.numbers;
  const std::optional<double> number = value != nullptr ? number_of(*value) : std::nullopt;
  if (!number || numbers.empty()) return (parameter.values.size() - 1) / 2;
  const size_t above = std::ranges::lower_bound(numbers, *number) - numbers.begin();
  if (above == 0 || above == numbers.size()) return std::min(above, numbers.size() - 1);
  return *number - numbers[above - 1] <= numbers[above] - *number ? above - 1 : above;
}

/// A parameter with one value tells no configs apart, so that a config need not have that value.
std::optional<uint64_t> find_config(const Grid& grid, const Arguments& config) {
  Levels levels;
  for (const Parameter& parameter : grid.parameters()) {
    const std::optional<uint32_t> level =
        parameter.values.size() == 1 ? 0 : parameter.level_of(value_in(config, parameter.name));
    if (!level) return std::nullopt;
    levels.push_back(*level);
  }
  return grid.find(levels);
}

}  // namespace

Experience::Experience(const Prior& prior, const Grid& grid, const Encoding& encoding)
    : grid_(grid), encoding_(encoding), closeness_(std::clamp(prior.closeness, 0.01, 1.0)) {
  std::vector<const Prior::Trial*> ranked;
  for (const Prior::Trial& trial : prior.trials) ranked.push_back(&trial);
  std::ranges::stable_sort(ranked, {}, [](const auto* trial) { return has_time(*trial) ? *trial->time : INFINITY; });
  const double best = ranked.front()->time.value();
  const auto speed = [&](const Prior::Trial& trial) { return has_time(trial) ? best / *trial.time : 0; };

  for (const Prior::Trial* trial : ranked) {
    if (const std::optional<uint64_t> index = find_config(grid, trial->config)) tried_.emplace(*index, speed(*trial));
    if (winners_.size() == kWinners || !has_time(*trial)) continue;
    Levels& levels = winners_.emplace_back();
    for (const Parameter& parameter : grid.parameters()) {
      levels.push_back(nearest_level(parameter, value_in(trial->config, parameter.name)));
    }
  }
  // The sample has the fastest trials, and thins out towards the slowest.
  const size_t count = std::min(ranked.size(), kSampleSize);
  for (size_t at = 0; at < count; ++at) {
    const Prior::Trial& trial = *ranked[at + (ranked.size() - count) * at * at * at / (count * count * count)];
    encoding.append(trial.config, sample_);
    sample_speeds_.push_back(speed(trial));
  }
}

std::vector<float> Experience::speeds(const std::vector<uint64_t>& configs) {
  if (predicted_.size() > kMostPredictions) predicted_.clear();
  std::vector<float> speeds(configs.size());
  std::vector<size_t> unknown;
  Points points;
  for (size_t at = 0; at < configs.size(); ++at) {
    if (const auto tried = tried_.find(configs[at]); tried != tried_.end()) {
      speeds[at] = tried->second;
    } else if (const auto predicted = predicted_.find(configs[at]); predicted != predicted_.end()) {
      speeds[at] = predicted->second;
    } else {
      unknown.push_back(at);
      encoding_.append(grid_.levels(configs[at]), points);
    }
  }
  if (unknown.empty()) return speeds;
  if (!model_) {
    // A search keeps to good configs, so that what it did not try is likely worse than what it did.
    const double baseline = std::min(sample_speeds_[sample_speeds_.size() * 3 / 4], 0.5);
    model_.emplace(encoding_.columns()).fit(sample_, sample_speeds_, baseline, 0.25, kFitSteps);
  }
  const std::vector<float> means = model_->means(points);
  for (size_t at = 0; at < unknown.size(); ++at) {
    speeds[unknown[at]] = predicted_[configs[unknown[at]]] = std::clamp(means[at], 0.F, 1.F);
  }
  return speeds;
}

std::vector<Experience> gather_experience(const std::vector<Prior>& priors, const Grid& grid,
                                          const Encoding& encoding) {
  const auto is_of_use = [&](const Prior::Trial& trial) {
    return has_time(trial) && std::ranges::any_of(grid.parameters(), [&](const Parameter& parameter) {
             return parameter.values.size() > 1 && trial.config.contains(parameter.name);
           });
  };
  std::vector<const Prior*> useful;
  for (const Prior& prior : priors) {
    if (std::ranges::any_of(prior.trials, is_of_use)) useful.push_back(&prior);
  }
  std::ranges::stable_sort(useful, std::greater(), &Prior::closeness);
  useful.resize(std::min(useful.size(), kMostPriors));
  std::vector<Experience> experience;
  experience.reserve(useful.size());
  for (const Prior* prior : useful) experience.emplace_back(*prior, grid, encoding);
  return experience;
}

}  // namespace tw::tuner::search
