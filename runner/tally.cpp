#include "runner/tally.h"

#include <algorithm>
#include <numeric>

namespace tw::runner {
namespace {

/// Clocks and power are the mean over the batches. Of the rest, the worst counts.
Readings summarise_conditions(const std::vector<Readings>& batches) {
  std::map<std::string, std::vector<double>> series;
  for (const Readings& batch : batches) {
    for (const auto& [name, value] : batch) series[name].push_back(value);
  }
  Readings summary;
  for (const auto& [name, values] : series) {
    const bool averaged = name.ends_with("_mhz") || name == "power_w";
    summary[name] = averaged ? std::reduce(values.begin(), values.end()) / static_cast<double>(values.size())
                             : std::ranges::max(values);
  }
  return summary;
}

}  // namespace

bool is_slowed(const Outcome& batch) {
  const auto slowed = batch.conditions.find("slowed");
  return slowed != batch.conditions.end() && slowed->second != 0;
}

void Tally::add(const Outcome& batch) {
  if (!batch.ok()) failure_ = batch;
  if (batch.samples_us.empty()) return;
  Pile& pile = is_slowed(batch) ? slowed_ : sound_;
  pile.samples_us.insert(pile.samples_us.end(), batch.samples_us.begin(), batch.samples_us.end());
  pile.spent_us += std::reduce(batch.samples_us.begin(), batch.samples_us.end(), batch.untimed_us);
  pile.conditions.push_back(batch.conditions);
}

Outcome Tally::outcome() const {
  if (failure_) return *failure_;
  const bool all_slowed = sound_.samples_us.empty();
  const Pile& kept = all_slowed ? slowed_ : sound_;
  Outcome outcome{.samples_us = kept.samples_us, .conditions = summarise_conditions(kept.conditions)};
  if (outcome.conditions.contains("slowed") || !slowed_.samples_us.empty()) {
    outcome.conditions["dropped_samples"] = all_slowed ? 0 : static_cast<double>(slowed_.samples_us.size());
  }
  return outcome;
}

}  // namespace tw::runner
