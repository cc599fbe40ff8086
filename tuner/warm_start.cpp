#include "tuner/warm_start.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "tuner/json.h"
#include "tuner/proposals.h"
#include "tuner/search/thin_out.h"

namespace tw::tuner {
namespace {

using results::Sketch;
using Sketches = std::vector<Sketch>;

// These bound the work, whatever the size of the store.
constexpr size_t kPriorsOfOneProblem = 2;
constexpr size_t kTrialsOfAPrior = 256;
constexpr size_t kProblemsRead = 32;
constexpr size_t kVersionsProbed = 32;
constexpr int64_t kRecalledWithNoBudget = 500;

// Each difference between two tasks multiplies their closeness by one of these.
constexpr double kDoubledNumber = 0.9;
constexpr double kOtherValue = 0.6;
constexpr double kValueLeftOut = 0.9;
constexpr double kOtherModel = 0.7;
constexpr double kCpuAndGpu = 0.2;
constexpr double kOtherVersion = 0.9;

Arguments parsed(const std::string& text) { return arguments_from_json(text, "arguments in the store"); }

double closeness_of_numbers(int64_t a, int64_t b) {
  return std::pow(kDoubledNumber, std::abs(std::log2(static_cast<double>(a) / static_cast<double>(b))));
}

double closeness_of_arguments(const Arguments& a, const Arguments& b, const std::vector<std::string>& searched) {
  double product = 1;
  for (const auto& [name, value] : merged(a, b)) {
    if (std::ranges::count(searched, name) > 0) continue;
    if (!a.contains(name) || !b.contains(name)) {
      product *= kValueLeftOut;
    } else if (a.at(name) != b.at(name)) {
      const auto* first = std::get_if<int64_t>(&a.at(name).value);
      const auto* second = std::get_if<int64_t>(&b.at(name).value);
      product *= first && second && *first > 0 && *second > 0 ? closeness_of_numbers(*first, *second) : kOtherValue;
    }
  }
  return product;
}

double time_or_infinity(const Sketch& trial) { return trial.time_us.value_or(std::numeric_limits<double>::infinity()); }

/// The latest version first.
std::vector<Sketches> by_version(const Sketches& history) {
  std::map<int64_t, Sketches, std::greater<>> versions;
  for (const Sketch& trial : history) versions[trial.version].push_back(trial);
  std::vector<Sketches> groups;
  groups.reserve(versions.size());
  for (auto& [version, trials] : versions) groups.push_back(std::move(trials));
  return groups;
}

/// The fastest half of what is kept, and an even sample of the others.
Sketches thinned(Sketches trials) {
  // What did not fit one task says little of another, and is found again at no cost.
  std::erase_if(trials, [](const Sketch& trial) { return trial.status == results::Status::Pruned; });
  if (trials.size() <= kTrialsOfAPrior) return trials;
  std::ranges::stable_sort(trials, {}, time_or_infinity);
  thin_out(trials, kTrialsOfAPrior);
  return trials;
}

/// Nothing unless the trials rank some configs that share a name with the space.
std::optional<Prior> prior_of(const Sketches& trials, const results::Problem& problem, double closeness,
                              const std::vector<std::string>& searched) {
  const auto is_searched = [&](const auto& entry) { return std::ranges::count(searched, entry.first) > 0; };
  Arguments pinned = parsed(problem.arguments);
  std::erase_if(pinned, std::not_fn(is_searched));
  Prior prior{.closeness = closeness};
  int timed = 0;
  for (const Sketch& trial : thinned(trials)) {
    const Arguments config = parsed(trial.config);
    if (std::ranges::none_of(config, is_searched)) continue;
    const bool has_time = trial.status == results::Status::Ok && trial.time_us > 0;
    prior.trials.push_back({merged(pinned, config), has_time ? trial.time_us : std::nullopt});
    if (has_time) ++timed;
  }
  return timed >= 2 ? std::optional(std::move(prior)) : std::nullopt;
}

/// The versions whose fastest trial in the space still holds. The others are from before an edit or an upgrade.
std::set<int64_t> current_versions(const Sketches& history, const Space& space, const StillHolds& still_holds) {
  std::vector<Sketches> versions = by_version(history);
  versions.resize(std::min(versions.size(), kVersionsProbed));
  std::set<int64_t> current;
  for (Sketches& trials : versions) {
    std::ranges::stable_sort(trials, {}, time_or_infinity);
    const auto probe =
        std::ranges::find_if(trials, [&](const Sketch& trial) { return space.find(parsed(trial.config)).has_value(); });
    if (probe != trials.end() && still_holds(parsed(probe->config), probe->key)) current.insert(probe->version);
  }
  return current;
}

/// Takes the trials that are recalled out of `history`.
std::vector<uint64_t> recall(Sketches& history, const Plan& plan, const StillHolds& still_holds) {
  const std::set<int64_t> current = current_versions(history, plan.space, still_holds);
  const int64_t budget = plan.settings.budget.candidates.value_or(kRecalledWithNoBudget);
  const auto costs = [&](const Sketch& trial) {
    return current.contains(trial.version) && trial.status != results::Status::Pruned;
  };
  std::set<std::string> programs;
  for (const Sketch& trial : history) {
    if (costs(trial)) programs.insert(trial.key);
  }
  if (std::ssize(programs) > budget) std::ranges::stable_sort(history, {}, time_or_infinity);

  programs.clear();
  std::vector<uint64_t> recalled;
  std::set<uint64_t> taken;
  Sketches others;
  for (Sketch& trial : history) {
    std::optional<uint64_t> place;
    if (current.contains(trial.version) && std::ssize(programs) < budget) place = plan.space.find(parsed(trial.config));
    if (place && broken_rules(plan, plan.space.at(*place)) == 0) {
      if (taken.insert(*place).second) recalled.push_back(*place);
      if (costs(trial)) programs.insert(trial.key);
    } else {
      others.push_back(std::move(trial));
    }
  }
  history = std::move(others);
  return recalled;
}

}  // namespace

double closeness(const results::Problem& a, const results::Problem& b, const std::vector<std::string>& searched) {
  double product = closeness_of_arguments(parsed(a.arguments), parsed(b.arguments), searched) *
                   closeness_of_arguments(parsed(a.globals), parsed(b.globals), {});
  if ((a.threads == 0) != (b.threads == 0)) return product * kCpuAndGpu;
  if (a.threads != b.threads) product *= closeness_of_numbers(a.threads, b.threads);
  return a.device == b.device ? product : product * kOtherModel;
}

WarmStart warm_start(const results::Store& store, const results::Problem& problem, const Plan& plan,
                     const StillHolds& still_holds) {
  Sketches own = store.history(problem);
  WarmStart start{.recalled = recall(own, plan, still_holds)};

  const std::vector<std::string> searched = plan.space.names();
  std::vector<std::pair<double, results::Problem>> tasks;
  for (results::Problem& other : store.problems(problem.kernel)) {
    const double alike = other == problem ? kOtherVersion : closeness(problem, other, searched);
    tasks.emplace_back(alike, std::move(other));
  }
  std::ranges::stable_sort(tasks, std::greater<>(), [](const auto& task) { return task.first; });
  tasks.resize(std::min(tasks.size(), kProblemsRead));

  for (const auto& [alike, task] : tasks) {
    const size_t most = std::min(kMostPriors, start.priors.size() + kPriorsOfOneProblem);
    if (start.priors.size() == most) break;
    for (const Sketches& trials : by_version(task == problem ? own : store.history(task))) {
      if (auto prior = prior_of(trials, task, alike, searched)) start.priors.push_back(std::move(*prior));
      if (start.priors.size() == most) break;
    }
  }
  return start;
}

}  // namespace tw::tuner
