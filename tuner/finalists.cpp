#include "tuner/finalists.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "runner/sampling.h"

namespace tw::tuner {
namespace {

using results::Outcome;
using TimeOf = std::function<std::optional<double>(const Outcome&)>;

constexpr size_t kByFirstTime = 5;
constexpr size_t kWithTheBenefitOfTheDoubt = 3;
constexpr size_t kByCorrectedTime = 3;
constexpr size_t kEarlierWinners = 3;

std::optional<double> first_time(const Outcome& outcome) {
  return results::time_us({.rounds_us = {outcome.rounds_us.front()}});
}

std::optional<double> corrected_time(const Outcome& outcome) {
  const std::optional<double> control = outcome.conditions.empty() ? std::nullopt : control_us(outcome.conditions[0]);
  return control ? std::optional(*first_time(outcome) / *control) : std::nullopt;
}

std::optional<double> winning_time(const Outcome& outcome) {
  return outcome.final.empty() || outcome.beaten ? std::nullopt : time_us(outcome);
}

void add_leaders(const std::vector<const Outcome*>& timed, const TimeOf& time_of, size_t most, double within,
                 std::vector<std::string>& keys) {
  std::vector<std::pair<double, std::string>> order;
  for (const Outcome* outcome : timed) {
    if (const auto value = time_of(*outcome)) order.emplace_back(*value, outcome->key);
  }
  std::ranges::sort(order);
  for (size_t place = 0; place < std::min(most, order.size()); ++place) {
    const auto& [value, key] = order[place];
    if (value <= within * order[0].first && std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
}

}  // namespace

std::vector<std::string> choose_finalists(const Scoreboard& board) {
  const std::vector<const Outcome*> timed = board.timed();
  std::vector<std::string> keys;
  add_leaders(timed, first_time, kByFirstTime, runner::kClearLoss, keys);
  add_leaders(timed, first_time, kWithTheBenefitOfTheDoubt, runner::kBeyondDisturbance, keys);
  add_leaders(timed, corrected_time, kByCorrectedTime, runner::kClearLoss, keys);
  add_leaders(timed, winning_time, kEarlierWinners, runner::kClearLoss, keys);
  return keys;
}

}  // namespace tw::tuner
