#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "tests/support/catch.h"
#include "tuner/search/gaussian_process.h"
#include "tuner/strategy.h"

namespace tw::tuner {
namespace {

using Kind = Observation::Kind;
using Task = std::function<Observation(const Arguments&)>;

/// The axes a, b, c, ..., each from 1 to `count`.
Space cube(int axes, int64_t count) {
  std::vector<Axis> all;
  for (int at = 0; at < axes; ++at) {
    Axis& axis = all.emplace_back(Axis{std::string(1, static_cast<char>('a' + at))});
    for (int64_t value = 1; value <= count; ++value) axis.values.push_back({value});
  }
  return Space::product(all);
}

int64_t get(const Arguments& config, const std::string& name) { return std::get<int64_t>(config.at(name).value); }

/// Its least time, 1, is where every whole number is `centre`.
Task bowl(double centre) {
  return [centre](const Arguments& config) {
    double time = 1;
    for (const auto& [name, literal] : config) {
      const auto* value = std::get_if<int64_t>(&literal.value);
      if (value != nullptr) time += std::pow(std::log(static_cast<double>(*value) / centre), 2);
    }
    return Observation{Kind::Timed, time};
  };
}

struct Run {
  std::vector<uint64_t> order;
  double best = INFINITY;
  int failures = 0;
};

Run search_for(int trials, const Space& space, const Task& task, const Guidance& guidance = {}, uint64_t seed = 0,
               size_t batch = 1) {
  const auto strategy = make_strategy("model", space, seed, guidance);
  Run run;
  for (size_t observed = 0; trials > 0; ++observed) {
    while (run.order.size() < observed + batch) {
      const std::optional<uint64_t> index = strategy->propose();
      if (!index) break;
      run.order.push_back(*index);
    }
    if (observed == run.order.size()) break;
    const Observation outcome = task(space.at(run.order[observed]));
    strategy->observe(run.order[observed], outcome);
    if (outcome.kind == Kind::Timed) run.best = std::min(run.best, outcome.time);
    if (outcome.kind == Kind::Failed || outcome.kind == Kind::Rejected) ++run.failures;
    if (outcome.kind != Kind::Rejected) --trials;
  }
  CHECK(std::set(run.order.begin(), run.order.end()).size() == run.order.size());
  return run;
}

double mean_over_seeds(const std::function<double(uint64_t)>& figure) {
  constexpr int kSeeds = 5;
  double sum = 0;
  for (int seed = 0; seed < kSeeds; ++seed) sum += figure(seed);
  return sum / kSeeds;
}

Prior prior_of(int trials, const Space& space, const Task& task) {
  Prior prior;
  for (const uint64_t index : search_for(trials, space, task).order) {
    prior.trials.push_back({space.at(index), task(space.at(index)).time});
  }
  return prior;
}

TEST_CASE("The regression predicts a smooth function, and the same whether its points come at once or one by one") {
  const std::vector<search::Column> columns(2, {.weight = 2});
  const auto truth = [](double x, double y) { return std::sin(3 * x) + y * y; };
  search::GaussianProcess whole(columns);
  search::GaussianProcess gradual(columns);
  search::Points points;
  std::vector<double> targets;
  for (int at = 0; at < 40; ++at) {
    const float x = std::fmod(0.618F * static_cast<float>(at), 1.F);
    const float y = static_cast<float>(at) / 39;
    points.insert(points.end(), {x, y});
    targets.push_back(truth(x, y));
    gradual.fit(points, targets, 1, 0.5, 0);
  }
  whole.fit(points, targets, 1, 0.5, 0);
  const search::Points asked = {0.3F, 0.6F, 3, 3};
  const auto predictions = whole.predict(asked);
  CHECK(std::abs(predictions[0].mean - truth(0.3, 0.6)) < 0.03);
  CHECK(predictions[1].deviation > 5 * predictions[0].deviation);
  for (const int at : {0, 1}) {
    CHECK(std::abs(gradual.predict(asked)[at].mean - predictions[at].mean) < 1e-3);
    CHECK(std::abs(gradual.predict(asked)[at].deviation - predictions[at].deviation) < 1e-3);
  }
  whole.assume({3, 3});
  CHECK(std::abs(whole.predict(asked)[1].mean - predictions[1].mean) < 1e-4);
  CHECK(whole.predict(asked)[1].deviation < predictions[1].deviation / 5);
}

TEST_CASE("The model comes near the best of 100,000 configs in 60 trials, in batches too") {
  const size_t batch = GENERATE(1, 6);
  // About one config in 1,000 is this fast.
  CHECK(mean_over_seeds([&](uint64_t seed) { return search_for(60, cube(5, 10), bowl(5), {}, seed, batch).best; }) <
        1.1);
}

TEST_CASE("The model sees the parameters of a list, whatever their types and the list's order") {
  const Space numbers = cube(3, 9);
  const std::vector<Literal> modes = {{}, {true}, {std::string("rows")}, {2.5}, {Literal::List{{1.0}}}};
  std::vector<Arguments> configs;
  const auto shuffled = make_strategy("random", numbers, 1);
  while (const std::optional<uint64_t> index = shuffled->propose()) {
    configs.push_back(numbers.at(*index));
    for (const Literal& mode : modes) configs.push_back(merged(numbers.at(*index), {{"mode", mode}}));
  }
  const Task task = [&](const Arguments& config) {
    const bool is_rows = config.contains("mode") && config.at("mode") == modes[2];
    return Observation{Kind::Timed, bowl(3)(config).time * (is_rows ? 1 : 1.5)};
  };
  const Space space = Space::list(configs);
  CHECK(mean_over_seeds([&](uint64_t seed) { return search_for(50, space, task, {}, seed).best; }) < 1.05);
}

TEST_CASE("A seed repeats a search, and another seed gives another") {
  const auto order = [](uint64_t seed) { return search_for(25, cube(4, 8), bowl(3), {}, seed).order; };
  CHECK(order(3) == order(3));
  CHECK(order(3) != order(4));
}

TEST_CASE("The model proposes every legal config once, whatever becomes of them, and then nothing") {
  const Kind kind = GENERATE(Kind::Timed, Kind::Rough, Kind::Failed, Kind::Rejected);
  const Task task = [&](const Arguments& /*config*/) { return Observation{kind, 1}; };
  const Guidance rules{.broken_rules = [](const Arguments& config) { return get(config, "a") > get(config, "b"); }};
  CHECK(search_for(100, cube(2, 8), task, rules).order.size() == 8 * 9 / 2);
  CHECK(search_for(100, cube(0, 1), task, {.budget = 1}).order.size() == 1);
  CHECK(search_for(100, cube(3, 1), task).order.size() == 1);
}

TEST_CASE("A config that was observed first is not proposed") {
  const Space space = cube(2, 2);
  const auto strategy = make_strategy("model", space, 0);
  for (const uint64_t index : {0, 1, 3}) strategy->observe(space.find(space.at(index)).value(), {Kind::Timed, 1});
  CHECK(strategy->propose() == 2);
  CHECK(!strategy->propose());
  CHECK(!strategy->gave_up());
  CHECK(!space.find({{"a", {int64_t{1}}}}));
  CHECK(!space.find(merged(space.at(0), {{"c", {}}})));
}

TEST_CASE("A space of 10^12 configs with one in 10^6 legal is searched without being listed") {
  const Space space = cube(12, 10);
  int64_t asked = 0;
  const Guidance guidance{.broken_rules = [&](const Arguments& config) {
    ++asked;
    int broken = 0;
    for (const char* pair : {"ab", "cd", "ef", "gh", "ij", "kl"}) {
      if (get(config, {pair[0]}) != get(config, {pair[1]})) ++broken;
    }
    return broken;
  }};
  const Run run = search_for(60, space, bowl(4), guidance);
  CHECK(asked < 200'000);
  CHECK(run.order.size() == 60);
  CHECK(run.best < 2);  // The mean of the legal configs is 6.8.
  for (const uint64_t index : run.order) CHECK(guidance.broken_rules(space.at(index)) == 0);
}

TEST_CASE("The hunt for a legal config ends when it is told to, or when the space does") {
  int asked = 0;
  const Guidance guidance{.broken_rules = [&](const Arguments& /*config*/) { return ++asked; },
                          .stop = [&] { return asked > 2000; }};
  const char* name = GENERATE("model", "random", "exhaustive");
  const auto in_small = make_strategy(name, cube(2, 10), 0, guidance);
  CHECK(!in_small->propose());
  CHECK(!in_small->gave_up());
  const auto in_huge = make_strategy(name, cube(31, 4), 0, guidance);
  CHECK(!in_huge->propose());
  CHECK(in_huge->gave_up());
}

TEST_CASE("The model keeps out of a region that fails, though the times point into it") {
  const Kind kind = GENERATE(Kind::Failed, Kind::Rejected);
  const Task task = [&](const Arguments& config) { return get(config, "a") > 4 ? Observation{kind} : bowl(8)(config); };
  const Run run = search_for(60, cube(4, 10), task);
  // Random search would meet 36 failures. Rejections are free, and need only stay in proportion.
  CHECK(run.failures < (kind == Kind::Failed ? 25 : 180));
  CHECK(run.best < 1.03 * (1 + std::pow(std::log(2), 2)));
}

TEST_CASE("Priors from other spaces lead near a best config that none of them had, in 8 trials") {
  Guidance guidance{.priors = {prior_of(60, cube(4, 12), bowl(5)), prior_of(60, cube(5, 9), bowl(7))}, .budget = 8};
  guidance.priors.push_back({});
  guidance.priors.push_back({{{{{"unknown", {}}}, 1.0}, {cube(4, 10).at(0), std::nullopt}}});
  const auto best = [&](uint64_t seed) { return search_for(8, cube(4, 10), bowl(6), guidance, seed).best; };
  CHECK(mean_over_seeds(best) < 1.07);  // The priors' own winners take 1.09 and 1.13.
}

TEST_CASE("A prior that has everything backwards does little harm") {
  const Space space = cube(4, 10);
  Guidance guidance{.priors = {{.closeness = 1}}};
  for (uint64_t index = 0; index < space.size(); index += 7) {
    guidance.priors[0].trials.push_back({space.at(index), 1 / bowl(5)(space.at(index)).time});
  }
  CHECK(mean_over_seeds([&](uint64_t seed) { return search_for(50, space, bowl(5), guidance, seed).best; }) < 1.04);
}

TEST_CASE("Features explain times that the parameters do not, are asked once a config, and rule configs out") {
  const auto hidden = [](const Arguments& config) {
    return static_cast<double>((get(config, "a") * 37 + get(config, "b") * 59 + get(config, "c") * 83) % 101);
  };
  const Task task = [&](const Arguments& config) { return Observation{Kind::Timed, 1 + hidden(config) / 10}; };
  const Space space = cube(3, 20);
  const double informed = mean_over_seeds([&](uint64_t seed) {
    std::multiset<std::string> asked;
    const Guidance guidance{.features = [&](const Arguments& config) -> std::optional<std::vector<double>> {
      asked.insert(describe(config));
      if (get(config, "a") % 5 == 0) return std::nullopt;
      return std::vector<double>{hidden(config), 7, NAN};
    }};
    const Run run = search_for(20, space, task, guidance, seed);
    CHECK(asked.size() == std::set(asked.begin(), asked.end()).size());
    CHECK(asked.size() < 20 * 15);
    CHECK(std::ranges::none_of(run.order, [&](uint64_t index) { return get(space.at(index), "a") % 5 == 0; }));
    return run.best;
  });
  CHECK(informed < 1.15);
  CHECK(informed < mean_over_seeds([&](uint64_t seed) { return search_for(20, space, task, {}, seed).best; }));
}

TEST_CASE("The model says that it has converged only after it has found the best") {
  const Space space = cube(4, 10);
  const auto strategy = make_strategy("model", space, 0);
  double best = INFINITY;
  int trials = 0;
  for (; trials < 300 && !strategy->converged(); ++trials) {
    const uint64_t index = strategy->propose().value();
    strategy->observe(index, bowl(3)(space.at(index)));
    best = std::min(best, bowl(3)(space.at(index)).time);
  }
  CHECK(trials < 300);
  CHECK(best == 1);
}

}  // namespace
}  // namespace tw::tuner
