#include "tuner/proposals.h"

#include <algorithm>

namespace tw::tuner {

Proposals::Proposals(const Plan& plan, const std::string& strategy, uint64_t patience)
    : plan_(plan),
      strategy_(make_strategy(strategy, plan.space, plan.settings.seed.value_or(0))),
      patience_(patience) {}

std::optional<Arguments> Proposals::next(const std::function<bool()>& stop) {
  while (!gave_up()) {
    const std::optional<uint64_t> index = strategy_->propose();
    if (!index) break;
    Arguments config = plan_.space.at(*index);
    const Arguments names = merged(plan_.problem, config);
    if (std::ranges::all_of(plan_.settings.where, [&](const Rule& rule) { return rule.expression.holds(names); })) {
      rejected_in_a_row_ = 0;
      return config;
    }
    ++rejected_in_a_row_;
    if (stop && stop()) break;
  }
  return std::nullopt;
}

}  // namespace tw::tuner
