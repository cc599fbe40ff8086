#pragma once

#include <optional>

#include "results/store.h"
#include "tuner/census.h"

namespace tw::tuner {

/// How long tuning may take. Every figure is an estimate.
struct Forecast {
  double seconds_a_trial = 0;
  double exhaustive_seconds = 0;
  double trials = 0;        ///< The most that the plan's budget allows.
  double seconds = 0;       ///< For those.
  bool from_store = false;  ///< Else the cost of a trial is a rule of thumb.
};

/// `store` may be null. `jobs` compilers run at once.
Forecast forecast(const Plan& plan, const Census& census, const runner::DeviceInfo& device, int jobs,
                  const results::Store* store);

}  // namespace tw::tuner
