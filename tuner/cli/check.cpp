#include "tuner/cli/batch.h"
#include "tuner/cli/muster.h"

namespace tw::tuner::cli {

namespace {

std::vector<Plan> plans_to_check(const Flags& flags, const runner::Device& device) {
  std::vector<Job> jobs = jobs_of(flags, device.info().target);
  for (Job& job : jobs) job.settings.budget = {};  // That is for tuning; only the flags limit a check.
  std::vector<Plan> plans = plans_of(jobs, flags, device);
  for (Plan& plan : plans) {
    // Nobody wrote a derived space down, and it may be vast.
    constexpr int64_t kDerivedConfigs = 32;
    Budget& budget = plan.settings.budget;
    if (plan.derived && !budget.candidates && !budget.seconds && !flags.settings.strategy) {
      budget.candidates = kDerivedConfigs;
    }
  }
  return plans;
}

bool all_passed(const TuningResult& result) {
  const int64_t ok = result.board.count(results::Status::Ok);
  return ok > 0 && ok + result.board.count(results::Status::Pruned) == result.board.total();
}

}  // namespace

Reply run_check(const Flags& flags) {
  const std::unique_ptr<Fleet> fleet = muster(flags);
  std::vector<std::vector<Plan>> plans;
  plans.reserve(fleet->kinds());
  for (size_t kind = 0; kind < fleet->kinds(); ++kind) plans.push_back(plans_to_check(flags, fleet->device(kind)));
  return run_plans(plans, flags, *fleet, {.timed = false, .jobs = flags.jobs, .device = flags.device_options},
                   all_passed);
}

}  // namespace tw::tuner::cli
