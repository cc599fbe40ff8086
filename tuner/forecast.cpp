#include "tuner/forecast.h"

#include <algorithm>
#include <cmath>

#include "tuner/features.h"
#include "tuner/identity.h"

namespace tw::tuner {
namespace {

// Rules of thumb. The rates are for one thread of a CPU, and for one SM.
constexpr double kBuildSeconds = 0.5;
constexpr double kLeastRunSeconds = 0.05;
constexpr double kRunsInATrial = 6;
constexpr double kCpuOperationsASecond = 40e9;
constexpr double kGpuOperationsASecond = 1.5e12;
constexpr double kBytesASecond = 15e9;
constexpr size_t kConfigsForFeatures = 16;

double guess_run_seconds(const Plan& plan, const Census& census, const Target& target) {
  const size_t count = std::min(census.legal_seen.size(), kConfigsForFeatures);
  double seconds = 0;
  for (size_t n = 0; n < count; ++n) {
    const auto features = features_of(plan, target, census.legal_seen[n * census.legal_seen.size() / count]);
    if (!features) continue;
    const double rate = target.is_cuda() ? kGpuOperationsASecond : kCpuOperationsASecond;
    const double each_operation = std::max(1 / rate, std::exp2((*features)[kBytesPerOperation]) / kBytesASecond);
    seconds += std::exp2((*features)[kOperations]) * each_operation / target.processors / static_cast<double>(count);
  }
  return kLeastRunSeconds + kRunsInATrial * seconds;
}

}  // namespace

Forecast forecast(const Plan& plan, const Census& census, const runner::DeviceInfo& device, int jobs,
                  const results::Store* store) {
  const std::optional<results::Cost> stored =
      store ? store->typical_cost(stored_problem(plan.kernel, plan.arguments({}), plan.settings.globals, device))
            : std::nullopt;
  const double build = (stored ? stored->build_seconds : kBuildSeconds) / jobs;
  const double run = stored ? stored->run_seconds : guess_run_seconds(plan, census, device.target);
  // Compiling overlaps the timing of a GPU, and never that of a CPU.
  Forecast result{.seconds_a_trial = device.target.is_cuda() ? std::max(build, run) : build + run,
                  .from_store = stored.has_value()};
  const Budget& budget = plan.settings.budget;
  result.exhaustive_seconds = census.programs * result.seconds_a_trial;
  result.trials = census.programs;
  if (budget.candidates) result.trials = std::min(result.trials, static_cast<double>(*budget.candidates));
  if (budget.seconds) result.trials = std::min(result.trials, std::ceil(*budget.seconds / result.seconds_a_trial));
  result.seconds = result.trials * result.seconds_a_trial;
  return result;
}

}  // namespace tw::tuner
