#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tuner/measured_space.h"
#include "tuner/strategy.h"

namespace tw::tuner {

struct Replay {
  std::string strategy;
  std::vector<int64_t> budgets;  ///< Rising, and not empty.
  uint64_t first_seed = 0;
  int64_t seeds = 1;
  std::vector<Prior> priors;
  bool shuffle_priors = false;       ///< Anew for each seed.
  std::function<void()> each_trial;  ///< May throw, to end the replay.
};

/// Optimum time / best time found, which is 0 for a run that found only failures.
struct ReplayScore {
  double mean = 0;
  double standard_error = 0;
};

/// The score after each budget. One run of a seed serves all budgets, and its strategy is told the largest.
std::vector<ReplayScore> replay(const MeasuredSpace& measured, const Replay& how);

}  // namespace tw::tuner
