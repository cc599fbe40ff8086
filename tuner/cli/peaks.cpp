#include "tuner/cli/peaks.h"

#include "compiler/source/error.h"
#include "runner/peaks.h"
#include "tuner/cli/console.h"

namespace tw::tuner::cli {

void record_peaks(Fleet& fleet, size_t kind, const results::Problem& problem, results::Store& store) {
  try {
    Team team(fleet, kind, 1);
    store.record_peaks(problem, runner::measure_peaks(fleet.device(kind), [&](const auto& tensors, const auto& order) {
                         return team.run(tensors, order).outcomes;
                       }));
  } catch (const Error& error) {
    say_warning("the device's peaks were not measured: " + error.cause());
  } catch (const runner::BuildFailure& failure) {
    say_warning(std::string("the device's peaks were not measured: ") + failure.what());
  } catch (const runner::NodeLost& loss) {
    say_warning(std::string("the device's peaks were not measured: ") + loss.what());
  } catch (const runner::Interrupted&) {
    return;  // The results are in, and are still to be printed.
  }
}

}  // namespace tw::tuner::cli
