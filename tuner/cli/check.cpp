#include "tuner/cli/batch.h"
#include "tuner/cli/console.h"

namespace tw::tuner::cli {

Reply run_check(const Flags& flags) {
  const auto device = open_and_announce(flags);
  std::vector<Job> jobs = jobs_of(flags, device->info().target);
  for (Job& job : jobs) job.settings.budget = {};  // That is for tuning; only the flags limit a check.

  const auto all_passed = [](const TuningResult& result) {
    const int64_t ok = result.board.count(results::Status::Ok);
    return ok > 0 && ok + result.board.count(results::Status::Pruned) == result.board.total();
  };
  std::vector<Plan> plans = plans_of(jobs, flags, *device);
  for (Plan& plan : plans) {
    // Nobody wrote a derived space down, and it may be vast.
    constexpr int64_t kDerivedConfigs = 32;
    Budget& budget = plan.settings.budget;
    if (plan.derived && !budget.candidates && !budget.seconds && !flags.settings.strategy) {
      budget.candidates = kDerivedConfigs;
    }
  }
  return run_plans(plans, flags, *device, {.timed = false, .jobs = flags.jobs, .device = flags.device_options},
                   all_passed);
}

}  // namespace tw::tuner::cli
