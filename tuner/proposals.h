#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "tuner/plan.h"
#include "tuner/strategy.h"

namespace tw::tuner {

/// How many of the plan's rules a config breaks. Throws Error if a rule does and the earlier ones, which may guard it,
/// all hold.
int broken_rules(const Plan& plan, const Arguments& config);

/// The configs of a plan that satisfy its rules, in a strategy's order. The plan must outlive it.
class Proposals {
 public:
  /// It gives up once the rules have rejected `patience` configs in a row. It sets the guidance's rules and `stop`.
  Proposals(const Plan& plan, const std::string& strategy, uint64_t patience, Guidance guidance = {});

  /// Nothing at the end of the space, after giving up, or if `stop` says so after a rejection.
  /// Throws Error if a rule does.
  std::optional<Arguments> next(const std::function<bool()>& stop = {});
  std::optional<uint64_t> next_index(const std::function<bool()>& stop = {});

  bool gave_up() const { return patience_->spent(); }

  Strategy& strategy() { return *strategy_; }

 private:
  struct Patience {
    uint64_t limit = 0;
    uint64_t rejected_in_a_row = 0;
    std::function<bool()> stop;

    bool spent() const { return rejected_in_a_row >= limit; }
  };

  const Plan& plan_;
  std::unique_ptr<Patience> patience_;  ///< The strategy points to it, so it stays put.
  std::unique_ptr<Strategy> strategy_;
};

}  // namespace tw::tuner
