#include <fmt/core.h>

#include "compiler/source/error.h"
#include "tuner/cli/batch.h"
#include "tuner/cli/console.h"
#include "tuner/cli/store_access.h"

namespace tw::tuner::cli {

Reply run_tune(const Flags& flags) {
  const auto device = open_and_announce(flags);
  if (device->info().timing_method.empty()) {
    throw Error({}, fmt::format("the device '{}' yields no times, so it cannot tune", device->info().name),
                "use it with tune check or tune exec");
  }
  const std::vector<Plan> plans = plans_of(jobs_of(flags, device->info().target), flags, *device);
  results::Store store = results::Store::open(flags.store, store_options(flags));
  return run_plans(plans, flags, *device, {.jobs = flags.jobs, .store = &store, .device = flags.device_options},
                   [](const TuningResult& result) { return !result.ranking.empty(); });
}

}  // namespace tw::tuner::cli
