// What the model strategy spends on a trial, once it has seen 500 in a space of 100,000.
#include <benchmark/benchmark.h>

#include <cmath>
#include <string>
#include <vector>

#include "tuner/strategy.h"

namespace tw::tuner {
namespace {

constexpr int kSeen = 500;
constexpr int kTimed = 100;

Space make_space() {
  std::vector<Axis> axes;
  for (const int64_t count : {10, 10, 5, 5, 5, 2, 2, 2}) {
    Axis& axis = axes.emplace_back(Axis{"p" + std::to_string(axes.size())});
    for (int64_t value = 1; value <= count; ++value) axis.values.push_back({value});
  }
  return Space::product(axes);
}

double value_of(const Arguments& config, const char* name) {
  return static_cast<double>(std::get<int64_t>(config.at(name).value));
}

/// A rough bowl, in which the largest configs fail.
Observation outcome_of(const Arguments& config, double shift) {
  if (value_of(config, "p0") * value_of(config, "p2") > 30) return {Observation::Kind::Failed};
  double time = 1;
  double mixed = shift;
  for (const auto& [name, literal] : config) {
    const double value = value_of(config, name.c_str());
    time += std::pow(std::log(value / (3 + shift)), 2);
    mixed = 3 * mixed + value;
  }
  return {Observation::Kind::Timed, time * (1 + 0.1 * std::sin(mixed))};
}

void propose(benchmark::State& state, int priors, bool with_features) {
  const Space space = make_space();
  Guidance guidance{.broken_rules = [](const Arguments& config) {
    return static_cast<int>(value_of(config, "p0") * value_of(config, "p1") > 80);
  }};
  for (int earlier = 1; earlier <= priors; ++earlier) {
    Prior& prior = guidance.priors.emplace_back();
    const auto random = make_strategy("random", space, earlier);
    for (int trial = 0; trial < kSeen; ++trial) {
      const Arguments config = space.at(random->propose().value());
      const Observation outcome = outcome_of(config, 0.2 * earlier);
      prior.trials.push_back({config, outcome.time > 0 ? std::optional(outcome.time) : std::nullopt});
    }
  }
  if (with_features) {
    guidance.features = [](const Arguments& config) {
      const double first = value_of(config, "p0");
      return std::vector{first * value_of(config, "p1"), first * value_of(config, "p2"),
                         first / value_of(config, "p3")};
    };
  }
  const auto strategy = make_strategy("model", space, 0, guidance);
  const auto try_one = [&] {
    const uint64_t index = strategy->propose().value();
    strategy->observe(index, outcome_of(space.at(index), 0));
  };
  for (int trial = 0; trial < kSeen; ++trial) try_one();
  while (state.KeepRunning()) try_one();
}

BENCHMARK_CAPTURE(propose, cold, 0, false)->Iterations(kTimed)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(propose, with_4_priors_and_features, 4, true)->Iterations(kTimed)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace tw::tuner

BENCHMARK_MAIN();
