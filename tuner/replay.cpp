#include "tuner/replay.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <random>
#include <utility>

namespace tw::tuner {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

/// Not std::shuffle, which differs between standard libraries.
void shuffle_times(std::vector<Prior>& priors, uint64_t seed) {
  std::mt19937_64 random(~seed);
  for (Prior& prior : priors) {
    for (size_t left = prior.trials.size(); left > 1; --left) {
      std::swap(prior.trials[left - 1].time, prior.trials[random() % left].time);
    }
  }
}

std::vector<double> run(Strategy& strategy, const MeasuredSpace& measured, double optimum, const Replay& how) {
  std::vector<double> scores;
  double best = kNever;
  int64_t trials = 0;
  for (const int64_t budget : how.budgets) {
    for (; trials < budget && best > optimum; ++trials) {
      if (how.each_trial) how.each_trial();
      const std::optional<uint64_t> index = strategy.propose();
      if (!index) break;
      const std::optional<double> time = measured[*index].time;
      strategy.observe(*index, {time ? Observation::Kind::Timed : Observation::Kind::Failed, time.value_or(0)});
      best = std::min(best, time.value_or(kNever));
    }
    scores.push_back(optimum / best);
  }
  return scores;
}

ReplayScore summarize(const std::vector<double>& scores) {
  const auto count = static_cast<double>(scores.size());
  double sum = 0;
  for (const double score : scores) sum += score;
  const double mean = sum / count;
  double squares = 0;
  for (const double score : scores) squares += (score - mean) * (score - mean);
  return {mean, count > 1 ? std::sqrt(squares / (count - 1) / count) : 0};
}

}  // namespace

std::vector<ReplayScore> replay(const MeasuredSpace& measured, const Replay& how) {
  std::vector<Arguments> configs;
  double optimum = kNever;
  for (const Prior::Trial& trial : measured) {
    configs.push_back(trial.config);
    optimum = std::min(optimum, trial.time.value_or(kNever));
  }
  const Space space = Space::list(configs);

  Guidance guidance{.priors = how.priors, .budget = how.budgets.back()};
  std::vector<std::vector<double>> by_budget(how.budgets.size());
  for (uint64_t seed = how.first_seed; seed < how.first_seed + how.seeds; ++seed) {
    if (how.shuffle_priors) {
      guidance.priors = how.priors;
      shuffle_times(guidance.priors, seed);
    }
    const std::vector<double> scores = run(*make_strategy(how.strategy, space, seed, guidance), measured, optimum, how);
    for (size_t at = 0; at < scores.size(); ++at) by_budget[at].push_back(scores[at]);
  }
  std::vector<ReplayScore> scores(by_budget.size());
  std::ranges::transform(by_budget, scores.begin(), summarize);
  return scores;
}

}  // namespace tw::tuner
