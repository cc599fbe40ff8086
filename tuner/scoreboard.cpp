#include "tuner/scoreboard.h"

#include <algorithm>
#include <utility>

#include "tuner/agreement.h"
#include "tuner/json.h"
#include "tuner/significance.h"

namespace tw::tuner {

using results::Status;

namespace {

void tally(Failures& group, const Arguments& config, const results::Outcome& outcome) {
  if (group.count == 0) group = {outcome.status, outcome.reason, 0, config, outcome.message};
  ++group.count;
}

}  // namespace

std::optional<double> control_us(const results::Readings& conditions) {
  const auto control = conditions.find("control_us");
  return control != conditions.end() && control->second > 0 ? std::optional(control->second) : std::nullopt;
}

void Scoreboard::add(const Arguments& config, const results::Trial& trial, bool reused) {
  const results::Outcome& outcome = trial.outcome;
  ++counts_[outcome.status];
  if (reused) ++reused_;
  if (trial.code.empty()) {
    tally(unbuilt_[{outcome.status, outcome.reason}], config, outcome);
    return;
  }
  Built& built = built_[outcome.key];
  if (!built.configs.empty()) ++twins_;
  built.outcome = outcome;
  built.configs.push_back(config);
  if (!outcome.answer.key.empty()) answer_ = outcome.answer;
  if (const auto time = time_us(outcome)) best_us_ = std::min(*time, best_us_.value_or(*time));
}

void Scoreboard::revise(const results::Outcome& outcome) {
  Built& built = built_.at(outcome.key);
  counts_[built.outcome.status] -= std::ssize(built.configs);
  counts_[outcome.status] += std::ssize(built.configs);
  built.outcome = outcome;
}

std::vector<std::string> Scoreboard::crown(const std::string& final) {
  final_ = final;
  const std::string winner = ranking().at(0).key;
  std::vector<std::string> beaten;
  for (auto& [key, built] : built_) {
    if (key != winner && !built.outcome.rounds_us.empty() && !std::exchange(built.outcome.beaten, true)) {
      beaten.push_back(key);
    }
  }
  return beaten;
}

std::vector<const results::Outcome*> Scoreboard::timed() const {
  std::vector<const results::Outcome*> outcomes;
  for (const auto& [key, built] : built_) {
    if (!built.outcome.rounds_us.empty()) outcomes.push_back(&built.outcome);
  }
  return outcomes;
}

std::vector<std::string> Scoreboard::finalists() const {
  std::vector<std::string> keys;
  for (const Standing& standing : ranking()) {
    if (standing.rounds > 0 && std::ranges::count(keys, standing.key) == 0) keys.push_back(standing.key);
  }
  return keys;
}

const results::Outcome* Scoreboard::find(const std::string& key) const {
  const auto built = built_.find(key);
  return built == built_.end() ? nullptr : &built->second.outcome;
}

int64_t Scoreboard::count(Status status) const { return counts_.contains(status) ? counts_.at(status) : 0; }

int64_t Scoreboard::total() const {
  int64_t sum = 0;
  for (const auto& [status, count] : counts_) sum += count;
  return sum;
}

std::vector<Standing> Scoreboard::ranking() const {
  std::vector<Standing> ranking;
  for (const auto& [key, built] : built_) {
    const auto time = time_us(built.outcome);
    if (!time) continue;
    const results::Outcome& outcome = built.outcome;
    const int64_t rounds = !final_.empty() && outcome.final == final_ ? std::ssize(round_medians(outcome)) : 0;
    for (const Arguments& config : built.configs) {
      ranking.push_back({.config = config,
                         .key = key,
                         .time_us = *time,
                         .spread = *spread(outcome),
                         .resources = outcome.resources,
                         .rounds = rounds,
                         .counters = outcome.counters});
    }
  }
  const auto place = [&](const Standing& standing) {
    return std::pair(final_.empty() ? find(standing.key)->beaten : standing.rounds == 0, standing.time_us);
  };
  std::ranges::sort(ranking, [&](const Standing& a, const Standing& b) {
    if (place(a) != place(b)) return place(a) < place(b);
    return to_json(to_literal(a.config)) < to_json(to_literal(b.config));
  });
  for (size_t rank = 1; rank < ranking.size() && ranking[rank].rounds > 1; ++rank) {
    const std::vector<double> winner = round_medians(*find(ranking[0].key));
    const std::vector<double> own = round_medians(*find(ranking[rank].key));
    if (own.size() != winner.size()) continue;
    const Difference difference = compare_rounds(winner, own);
    ranking[rank].tie = !difference.is_claimed() || difference.log_ratio < 0;
  }
  return ranking;
}

std::vector<std::pair<Arguments, results::Resources>> Scoreboard::resources() const {
  std::vector<std::pair<Arguments, results::Resources>> all;
  for (const auto& [key, built] : built_) {
    if (!built.outcome.resources) continue;
    for (const Arguments& config : built.configs) all.emplace_back(config, *built.outcome.resources);
  }
  std::ranges::sort(all, {}, [](const auto& entry) { return describe(entry.first); });
  return all;
}

std::vector<Failures> Scoreboard::failures() const {
  std::map<Cause, Failures> groups = unbuilt_;
  for (const auto& [key, built] : built_) {
    const results::Outcome& outcome = built.outcome;
    if (outcome.status == Status::Ok) continue;
    for (const Arguments& config : built.configs) tally(groups[{outcome.status, outcome.reason}], config, outcome);
  }
  std::vector<Failures> sorted;
  sorted.reserve(groups.size());
  for (auto& [cause, group] : groups) sorted.push_back(std::move(group));
  std::ranges::stable_sort(sorted, {}, [](const Failures& group) { return std::pair(group.status, -group.count); });
  return sorted;
}

Failures Scoreboard::sampled() const {
  Failures group;
  for (const auto& [key, built] : built_) {
    if (built.outcome.reason != results::kSampled) continue;
    for (const Arguments& config : built.configs) tally(group, config, built.outcome);
  }
  return group;
}

std::optional<int64_t> Scoreboard::dissenters() const {
  std::vector<std::string> mismatches;
  for (const auto& [key, built] : built_) {
    if (built.outcome.mismatch.empty()) continue;
    mismatches.insert(mismatches.end(), built.configs.size(), built.outcome.mismatch);
  }
  const int64_t agreeing = largest_agreement(mismatches);
  const bool most = agreeing >= 2 && 2 * agreeing > count(Status::Ok) + count(Status::Wrong);
  const bool doubts_confirmed = agreeing >= 1 && !answer_.warnings.empty();
  return most || doubts_confirmed ? std::optional(agreeing) : std::nullopt;
}

}  // namespace tw::tuner
