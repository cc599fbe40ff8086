#include "tuner/proposals.h"

#include "compiler/source/error.h"

namespace tw::tuner {

int broken_rules(const Plan& plan, const Arguments& config) {
  if (plan.settings.where.empty()) return 0;
  const Arguments names = merged(plan.problem, config);
  int broken = 0;
  for (const Rule& rule : plan.settings.where) {
    try {
      if (!rule.expression.holds(names)) ++broken;
    } catch (const Error&) {
      if (broken == 0) throw;
      ++broken;
    }
  }
  return broken;
}

Proposals::Proposals(const Plan& plan, const std::string& strategy, uint64_t patience, Guidance guidance)
    : plan_(plan), patience_(std::make_unique<Patience>(Patience{.limit = patience})) {
  guidance.broken_rules = [&plan, &left = *patience_](const Arguments& config) {
    const int broken = broken_rules(plan, config);
    left.rejected_in_a_row = broken == 0 ? 0 : left.rejected_in_a_row + 1;
    return broken;
  };
  guidance.stop = [&left = *patience_] { return left.spent() || (left.stop && left.stop()); };
  strategy_ = make_strategy(strategy, plan.space, plan.settings.seed.value_or(0), guidance);
}

std::optional<uint64_t> Proposals::next_index(const std::function<bool()>& stop) {
  if (gave_up()) return std::nullopt;
  patience_->stop = stop;
  const std::optional<uint64_t> index = strategy_->propose();
  if (index) patience_->rejected_in_a_row = 0;
  return index;
}

std::optional<Arguments> Proposals::next(const std::function<bool()>& stop) {
  const std::optional<uint64_t> index = next_index(stop);
  return index ? std::optional(plan_.space.at(*index)) : std::nullopt;
}

}  // namespace tw::tuner
