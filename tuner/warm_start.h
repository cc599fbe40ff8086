#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "results/store.h"
#include "tuner/plan.h"
#include "tuner/strategy.h"

namespace tw::tuner {

/// What the store can tell a guided search before it starts.
struct WarmStart {
  /// The configs of this very problem whose stored outcomes still hold, so that trying them measures nothing. They are
  /// in the order in which they were tried, or the fastest first if they are more than the budget.
  std::vector<uint64_t> recalled;
  /// The kernel's other trials, from the closest few tasks; none if the recalled ones leave nothing to try.
  std::vector<Prior> priors;
};

/// Whether a config would get the stored outcome of that key. It may generate code, so it is asked only a few times.
using StillHolds = std::function<bool(const Arguments& config, const std::string& key)>;

WarmStart warm_start(const results::Store& store, const results::Problem& problem, const Plan& plan,
                     const StillHolds& still_holds);

/// A guess at how alike two tasks of one kernel rank its configs: 1 for the same task, and towards 0 as their sizes,
/// other arguments and devices differ. The arguments named in `searched` do not count.
double closeness(const results::Problem& a, const results::Problem& b, const std::vector<std::string>& searched = {});

}  // namespace tw::tuner
