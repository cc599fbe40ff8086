#include "tuner/export/cover.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tuner/contest.h"
#include "tuner/proposals.h"

namespace tw::tuner {
namespace {

constexpr int kCoverRounds = 3;
constexpr size_t kCandidatesOfAProblem = 4;
constexpr double kSetsWorthTrying = 20'000;
constexpr double kUnservedCost = 1e6;

size_t best_among(const std::vector<double>& row, const std::vector<size_t>& chosen) {
  return *std::ranges::min_element(chosen, {}, [&](size_t config) { return row[config]; });
}

double cost_of(const Slowdowns& slowdowns, const std::vector<size_t>& chosen) {
  double cost = 0;
  for (const std::vector<double>& row : slowdowns)
    cost += std::min(std::log(row[best_among(row, chosen)]), kUnservedCost);
  return cost;
}

/// Times only the pairs of a problem and a config that the best set so far would use. The others count as fast as they
/// could be, so the last set has no better rival among them.
class Coverer {
 public:
  Coverer(std::list<Holding>& holdings, const runner::Device& device, const runner::DeviceOptions& options,
          Listener& listener)
      : device_(device), options_(options), listener_(listener) {
    for (Holding& holding : holdings) {
      holdings_.push_back(&holding);
      const std::vector<deploy::Option>& own = holding.tuned.advice.options;
      for (size_t rank = 0; rank < std::min(own.size(), kCandidatesOfAProblem); ++rank) {
        const Arguments config = arguments_from_json(own[rank].config, "a config");
        if (std::ranges::count(configs_, config) == 0) configs_.push_back(config);
      }
    }
    for (const Holding* holding : holdings_) {
      slowdowns_.emplace_back();
      for (const Arguments& config : configs_) slowdowns_.back().push_back(hope_for(*holding, config));
    }
  }

  void run(size_t most) {
    std::vector<size_t> chosen;
    for (bool has_learnt = true; has_learnt;) {
      has_learnt = false;
      chosen = choose_cover(slowdowns_, most);
      for (size_t problem = 0; problem < holdings_.size(); ++problem)
        has_learnt |= measure(problem, best_among(slowdowns_[problem], chosen));
    }
    for (size_t problem = 0; problem < holdings_.size(); ++problem)
      assign(problem, best_among(slowdowns_[problem], chosen), most);
  }

 private:
  /// Its own trial, with room for noise; or else the best rate that it has shown on any problem of these types.
  double hope_for(const Holding& holding, const Arguments& config) const {
    constexpr double kNoise = 0.9;
    if (config == holding.config()) return 1;
    const double best_us = holding.ranking.front().time_us;
    const auto trial = std::ranges::find(holding.ranking, config, &TimedConfig::config);
    if (trial != holding.ranking.end()) return std::max(kNoise * trial->time_us / best_us, 1 + 1e-9);
    const std::string text = to_json(to_literal(config));
    std::optional<double> least;
    for (const Holding* other : holdings_) {
      if (without_sizes(*other) != without_sizes(holding)) continue;
      for (const deploy::Option& option : other->tuned.advice.options) {
        const auto work = option.config == text ? value_at(option.work, holding.advisor.sizes()) : std::nullopt;
        if (work) least = std::min(least.value_or(HUGE_VAL), option.us_per_work * static_cast<double>(*work));
      }
    }
    return std::max(kNoise * least.value_or(0) / best_us, 1 + 1e-9);
  }

  static Arguments without_sizes(const Holding& holding) {
    Arguments rest = holding.plan.problem;
    for (const auto& [name, value] : holding.advisor.sizes()) rest.erase(name);
    return rest;
  }

  /// Says whether that was news.
  bool measure(size_t problem, size_t index) {
    const Holding& holding = *holdings_[problem];
    const Arguments& config = configs_[index];
    if (config == holding.config() || !measured_.emplace(problem, index).second) return false;
    double& slowdown = slowdowns_[problem][index] = HUGE_VAL;
    try {
      const bool clashes = merged(config, holding.plan.problem) != merged(holding.plan.problem, config);
      if (clashes || broken_rules(holding.plan, config) > 0) return true;
      listener_.on_stage(fmt::format("timing {} for {}", describe(config), holding.title()));
      Contest contest(holding.plan, holding.config(), device_, options_);
      const Contest::Side& other = contest.add_config(config);
      const Contest::Side& own = contest.add_config(holding.config());
      for (int round = 0; round < kCoverRounds && other.failure.empty(); ++round) contest.round();
      if (other.failure.empty() && own.failure.empty())
        slowdown = results::median(results::speedups(own.rounds_us, other.rounds_us));
    } catch (const Error&) {  // The config is of another space, which this problem's arguments do not go with.
    }
    return true;
  }

  void assign(size_t problem, size_t index, size_t most) {
    Holding& holding = *holdings_[problem];
    holding.slowdown = slowdowns_[problem][index];
    if (std::isinf(holding.slowdown)) {
      throw Error({},
                  fmt::format("no {} config{} can serve every problem: none is left for {}", most, most == 1 ? "" : "s",
                              holding.title()),
                  "raise --max-kernels, or choose problems with --set");
    }
    holding.is_proven = holding.is_proven || configs_[index] != holding.config();
    holding.ranking = {{configs_[index], holding.ranking.front().time_us * holding.slowdown}};
    holding.tuned.advice.options = {holding.advisor.option(holding.ranking.front())};
  }

  const runner::Device& device_;
  const runner::DeviceOptions& options_;
  Listener& listener_;
  std::vector<Holding*> holdings_;
  std::vector<Arguments> configs_;
  Slowdowns slowdowns_;
  std::set<std::pair<size_t, size_t>> measured_;
};

}  // namespace

std::vector<size_t> choose_cover(const Slowdowns& slowdowns, size_t most) {
  const size_t configs = slowdowns.front().size();
  most = std::min(most, configs);
  std::vector<size_t> best;
  double least = HUGE_VAL;
  const auto consider = [&](const std::vector<size_t>& chosen) {
    const double cost = cost_of(slowdowns, chosen);
    if (cost >= least) return false;
    least = cost;
    best = chosen;
    return true;
  };
  double sets = 1;
  for (size_t taken = 0; taken < most; ++taken)
    sets *= static_cast<double>(configs - taken) / static_cast<double>(taken + 1);
  if (sets <= kSetsWorthTrying) {
    std::vector<char> is_in(configs);
    std::fill_n(is_in.begin(), most, 1);
    do {
      std::vector<size_t> chosen;
      for (size_t config = 0; config < configs; ++config) {
        if (is_in[config] != 0) chosen.push_back(config);
      }
      consider(chosen);
    } while (std::ranges::prev_permutation(is_in).found);
    return best;
  }
  const auto improve = [&](size_t place) {
    bool has_improved = false;
    std::vector<size_t> chosen = best;
    for (chosen[place] = 0; chosen[place] < configs; ++chosen[place]) has_improved |= consider(chosen);
    return has_improved;
  };
  while (best.size() < most) {
    best.push_back(0);
    improve(best.size() - 1);
  }
  for (bool has_improved = true; has_improved;) {
    has_improved = false;
    for (size_t place = 0; place < most; ++place) has_improved |= improve(place);
  }
  return best;
}

void cover(std::list<Holding>& holdings, size_t most, const runner::Device& device,
           const runner::DeviceOptions& options, Listener& listener) {
  if (!holdings.empty()) Coverer(holdings, device, options, listener).run(most);
}

}  // namespace tw::tuner
