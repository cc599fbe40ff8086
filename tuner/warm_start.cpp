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
constexpr int64_t kSeriesRead = 32;
constexpr int64_t kGlance = 16;
constexpr int64_t kTrialsRead = 512;
constexpr uint64_t kConfigsLookedUp = 4096;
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

/// A final's winner, and then the fastest.
std::pair<bool, double> standing_of(const Sketch& trial) { return {trial.beaten, time_or_infinity(trial)}; }

/// The problem's own trials, as far as they bear on a plan.
class OwnTrials {
 public:
  OwnTrials(const results::Store& store, const Plan& plan)
      : store_(store), plan_(plan), budget_(plan.settings.budget.candidates.value_or(kRecalledWithNoBudget)) {}

  /// Reads a series if its best trial in the space still holds. The others are from before an edit or an upgrade.
  void take_if_current(int64_t series, const StillHolds& still_holds) {
    Sketches trials = store_.sample(series, kGlance);
    const bool whole = std::ssize(trials) < kGlance;
    std::optional<Sketch> probe = best_in_space(trials);
    const bool read_on = !probe && !whole;
    if (read_on) probe = best_in_space(trials = read(series));
    if (!probe || !still_holds(parsed(probe->config), probe->key)) return;
    if (!whole && !read_on) trials = read(series);
    current_.insert(current_.begin(), trials.begin(), trials.end());
  }

  /// Fills `WarmStart::recalled`, and says whether that leaves the search nothing to try.
  bool recall(std::vector<uint64_t>& recalled) {
    const auto costs = [](const Sketch& trial) { return trial.status != results::Status::Pruned; };
    std::set<std::string> programs;
    for (const Sketch& trial : current_) {
      if (costs(trial)) programs.insert(trial.key);
    }
    if (std::ssize(programs) > budget_) std::ranges::stable_sort(current_, {}, standing_of);

    programs.clear();
    std::set<uint64_t> taken;
    for (const Sketch& trial : current_) {
      if (std::ssize(programs) == budget_) break;
      const std::optional<uint64_t> place = plan_.space.find(parsed(trial.config));
      if (!place || broken_rules(plan_, plan_.space.at(*place)) > 0) continue;
      if (taken.insert(*place).second) recalled.push_back(*place);
      if (costs(trial)) programs.insert(trial.key);
      recalled_.emplace(trial.version, trial.config);
    }
    return taken.size() == plan_.space.size() || plan_.settings.budget.candidates == std::ssize(programs);
  }

  bool was_recalled(const Sketch& trial) const { return recalled_.contains({trial.version, trial.config}); }

 private:
  std::optional<Sketch> best_in_space(Sketches trials) const {
    std::ranges::stable_sort(trials, {}, standing_of);
    const auto found = std::ranges::find_if(
        trials, [&](const Sketch& trial) { return plan_.space.find(parsed(trial.config)).has_value(); });
    return found == trials.end() ? std::nullopt : std::optional(*found);
  }

  /// Of a long series, the trials of a small space's configs, or else the latest and the best.
  Sketches read(int64_t series) const {
    const int64_t most = std::max(kTrialsRead, 2 * std::min<int64_t>(budget_, std::numeric_limits<int32_t>::max()));
    Sketches trials = store_.sample(series, most);
    if (std::ssize(trials) < most || plan_.space.size() > kConfigsLookedUp) return trials;
    std::vector<std::string> configs;
    for (uint64_t index = 0; index < plan_.space.size(); ++index) {
      configs.push_back(to_json(to_literal(plan_.space.at(index))));
    }
    return store_.sample(series, configs);
  }

  const results::Store& store_;
  const Plan& plan_;
  const int64_t budget_;
  Sketches current_;
  std::set<std::pair<int64_t, std::string>> recalled_;
};

double closeness_of_devices(const results::Problem& a, const results::Problem& b) {
  if ((a.threads == 0) != (b.threads == 0)) return kCpuAndGpu;
  return (a.threads == b.threads ? 1 : closeness_of_numbers(a.threads, b.threads)) *
         (a.device == b.device ? 1 : kOtherModel);
}

/// The closest few, with their closeness.
std::vector<std::pair<double, results::Problem>> tasks_near(const results::Store& store,
                                                            const results::Problem& problem,
                                                            const std::vector<std::string>& searched) {
  std::vector<std::pair<double, results::Problem>> tasks;
  for (results::Problem& other : store.problems(problem.kernel)) {
    const double alike = other == problem ? kOtherVersion : closeness(problem, other, searched);
    tasks.emplace_back(alike, std::move(other));
  }
  std::ranges::stable_sort(tasks, std::greater<>(), [](const auto& task) { return task.first; });
  tasks.resize(std::min(tasks.size(), kProblemsRead));
  return tasks;
}

}  // namespace

double closeness(const results::Problem& a, const results::Problem& b, const std::vector<std::string>& searched) {
  return closeness_of_arguments(parsed(a.arguments), parsed(b.arguments), searched) *
         (a.globals == b.globals ? 1 : closeness_of_arguments(parsed(a.globals), parsed(b.globals), {})) *
         closeness_of_devices(a, b);
}

WarmStart warm_start(const results::Store& store, const results::Problem& problem, const Plan& plan,
                     const StillHolds& still_holds) {
  OwnTrials own(store, plan);
  for (const int64_t series : store.series(problem, kSeriesRead)) own.take_if_current(series, still_holds);
  WarmStart start;
  if (own.recall(start.recalled)) return start;

  const std::vector<std::string> searched = plan.space.names();
  for (const auto& [alike, task] : tasks_near(store, problem, searched)) {
    const size_t most = std::min(kMostPriors, start.priors.size() + kPriorsOfOneProblem);
    if (start.priors.size() == most) break;
    for (const int64_t series : store.series(task, kSeriesRead)) {
      Sketches trials = store.sample(series, kTrialsRead);
      std::erase_if(trials, [&](const Sketch& trial) { return own.was_recalled(trial); });
      if (auto prior = prior_of(trials, task, alike, searched)) start.priors.push_back(std::move(*prior));
      if (start.priors.size() == most) break;
    }
  }
  return start;
}

}  // namespace tw::tuner
