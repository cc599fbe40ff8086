#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "tuner/plan.h"
#include "tuner/strategy.h"

namespace tw::tuner {

/// The configs of a plan that satisfy its rules, in a strategy's order. The plan must outlive it.
class Proposals {
 public:
  /// It gives up once the rules have rejected `patience` configs in a row.
  Proposals(const Plan& plan, const std::string& strategy, uint64_t patience);

  /// Nothing at the end of the space, after giving up, or if `stop` says so after a rejection.
  /// Throws Error if a rule does.
  std::optional<Arguments> next(const std::function<bool()>& stop = {});

  bool gave_up() const { return rejected_in_a_row_ >= patience_; }

 private:
  const Plan& plan_;
  std::unique_ptr<Strategy> strategy_;
  uint64_t patience_;
  uint64_t rejected_in_a_row_ = 0;
};

}  // namespace tw::tuner
