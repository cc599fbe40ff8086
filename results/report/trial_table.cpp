#include "results/report/trial_table.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "results/report/repeat_command.h"

namespace tw::results {
namespace {

struct Level {
  double count = 0;
  double sum = 0;
};

/// Omega squared: the share of the variance that lies between the levels, less what chance would put there.
double explained_share(const std::unordered_map<Json, Level>& levels, double squares) {
  Level all;
  double between = 0;
  for (const auto& [value, level] : levels) {
    all = {all.count + level.count, all.sum + level.sum};
    between += level.sum * level.sum / level.count;
  }
  between -= all.sum * all.sum / all.count;
  const double total = squares - all.sum * all.sum / all.count;
  const auto groups = static_cast<double>(levels.size());
  const double within = all.count > groups ? (total - between) / (all.count - groups) : 0;
  return total > 1e-12 ? std::clamp((between - (groups - 1) * within) / (total + within), 0.0, 1.0) : 0;
}

}  // namespace

std::string cause_of(const TrialLine& trial) {
  if (trial.status == Status::Ok) return trial.disputed ? "disputed answer" : "";
  constexpr size_t kLongestCause = 80;
  return !trial.reason.empty() ? trial.reason
                               : trial.message.substr(0, std::min(kLongestCause, trial.message.find('\n')));
}

TrialTable::TrialTable(const Campaign& campaign) : campaign_(campaign) {
  std::set<std::string> names;
  for (const TrialLine& trial : campaign.trials) {
    if (trial.current && trial.time_us && !trial.disputed) timed_.push_back(configs_.size());
    configs_.push_back(stored_json(trial.config));
    for (const auto& [name, value] : configs_.back().items()) names.insert(name);
  }
  parameters_.assign(names.begin(), names.end());
  std::ranges::stable_sort(timed_, {}, [&](size_t index) { return *campaign.trials[index].time_us; });
}

const Json& TrialTable::value(size_t trial, const std::string& parameter) const {
  static const Json none;
  const auto found = configs_[trial].find(parameter);
  return found == configs_[trial].end() ? none : *found;
}

Json TrialTable::effects() const {
  std::vector<std::pair<double, std::string>> shares;
  for (const std::string& name : parameters_) {
    std::unordered_map<Json, Level> levels;
    double squares = 0;
    for (const size_t index : timed_) {
      const double time = std::log(std::max(*campaign_.trials[index].time_us, 1e-9));
      Level& level = levels[value(index, name)];
      level = {level.count + 1, level.sum + time};
      squares += time * time;
    }
    if (levels.size() > 1) shares.emplace_back(explained_share(levels, squares), name);
  }
  std::ranges::stable_sort(shares, [](const auto& a, const auto& b) { return a.first > b.first; });
  Json list = Json::array();
  for (const auto& [share, name] : shares) list.push_back({{"name", name}, {"share", std::round(share * 1e3) / 1e3}});
  return list;
}

Json TrialTable::failures() const {
  constexpr size_t kLongestMessage = 4000;
  struct Group {
    size_t example = 0;
    int64_t count = 0;
  };
  std::map<std::pair<Status, std::string>, Group> by_cause;
  for (size_t index = 0; index < configs_.size(); ++index) {
    const TrialLine& trial = campaign_.trials[index];
    if (!trial.current || trial.status == Status::Ok) continue;
    ++by_cause.try_emplace({trial.status, cause_of(trial)}, Group{index}).first->second.count;
  }
  std::vector<Group> groups;
  for (const auto& [cause, group] : by_cause) groups.push_back(group);
  std::ranges::stable_sort(groups, {}, [&](const Group& group) {
    return std::pair(campaign_.trials[group.example].status == Status::Pruned, -group.count);
  });
  Json list = Json::array();
  for (const auto& [example, count] : groups) {
    const TrialLine& trial = campaign_.trials[example];
    list.push_back({{"status", to_string(trial.status)},
                    {"reason", cause_of(trial)},
                    {"count", count},
                    {"config", configs_[example]},
                    {"message", trial.message.substr(0, kLongestMessage)},
                    {"command", repeat_command(campaign_, trial)}});
  }
  return list;
}

Json TrialTable::rows() const {
  Json rows = Json::array();
  std::set<int64_t> paid;
  for (size_t index = 0; index < configs_.size(); ++index) {
    const TrialLine& trial = campaign_.trials[index];
    const bool took_time = trial.cost && paid.insert(trial.outcome).second;
    Json::array_t row = {to_string(trial.status),
                         cause_of(trial),
                         figure(trial.time_us),
                         trial.spread ? Json(std::round(*trial.spread * 1e3) / 1e3) : Json(),
                         took_time ? std::round((trial.cost->build_seconds + trial.cost->run_seconds) * 1e3) / 1e3 : 0,
                         trial.registers ? Json(std::lround(*trial.registers)) : Json(),
                         trial.current};
    row.reserve(row.size() + parameters_.size());
    for (const std::string& name : parameters_) row.push_back(value(index, name));
    rows.push_back(std::move(row));
  }
  Json table = {{"columns", {"status", "reason", "time_us", "spread", "seconds", "registers", "current"}},
                {"parameters", parameters_}};
  table["rows"] = std::move(rows);
  return table;
}

}  // namespace tw::results
