#include <fmt/core.h>

#include "compiler/source/error.h"
#include "tuner/cli/batch.h"
#include "tuner/cli/console.h"
#include "tuner/cli/muster.h"
#include "tuner/cli/peaks.h"
#include "tuner/cli/store_access.h"
#include "tuner/identity.h"

namespace tw::tuner::cli {
namespace {

Reply coordinate(const Flags& flags, Fleet& fleet) {
  std::vector<std::vector<Plan>> plans;
  for (size_t kind = 0; kind < fleet.kinds(); ++kind) {
    const runner::Device& device = fleet.device(kind);
    require_times(device.info(), "tune");
    plans.push_back(plans_of(jobs_of(flags, device.info().target), flags, device));
  }
  results::Store store = results::Store::open(flags.store, store_options(flags));
  Reply reply = run_plans(plans, flags, fleet,
                          {.jobs = flags.jobs,
                           .store = &store,
                           .device = flags.device_options,
                           .counters = flags.counters,
                           .build = tilewright_version() + toolchain::stamp_of("/proc/self/exe")},
                          [](const TuningResult& result) { return !result.ranking.empty(); });
  for (size_t kind = 0; reply.exit == Exit::Done && kind < fleet.kinds(); ++kind) {
    const results::Problem problem = stored_problem(plans[kind].at(0).kernel, {}, {}, fleet.device(kind).info());
    if (store.peaks(problem).empty()) record_peaks(fleet, kind, problem, store);
  }
  return reply;
}

/// Its stdout is rank 0's too, so it prints nothing there.
Reply assist(const Flags& flags, runner::Cluster& cluster) {
  try {
    lend_devices(flags, cluster);
    return {.silent = true};
  } catch (const runner::Interrupted&) {
    return {.exit = Exit::Interrupted, .silent = true};
  } catch (const runner::NodeLost& loss) {
    say(fmt::format("error: {}", loss.what()));
    return {.exit = Exit::Lost, .silent = true};
  }
}

}  // namespace

Reply run_tune(const Flags& flags) {
  if (!runner::Cluster::was_launched()) return coordinate(flags, *muster(flags));
  runner::Cluster cluster(tilewright_version(), flags.device_options.interruption);
  return cluster.is_coordinator() ? coordinate(flags, *muster(flags, cluster)) : assist(flags, cluster);
}

}  // namespace tw::tuner::cli
