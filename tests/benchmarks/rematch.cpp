// Times some configs of one problem on the CPU in short turns, and prints a JSON list of their times for each round.
// scripts/measure_search.py runs it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "compiler/source/error.h"
#include "runner/worker.h"
#include "tuner/json.h"
#include "tuner/referee.h"

namespace tw::tuner {
namespace {

void rematch(const std::string& kernel, const Arguments& problem, const std::vector<Arguments>& configs, int threads,
             int rounds) {
  const runner::DeviceOptions options{.threads = threads};
  const auto device = runner::open_device("cpu", options);
  Job job{.kernel = kernel, .problems = {problem}};
  for (const auto& [name, value] : configs.front()) job.settings.space.push_back({name, {value}});
  const Plan plan = make_plans(job, *device).at(0);
  if (!plan.reference) throw Error({}, "the kernel refuses the first config");
  Referee referee(plan, *plan.reference, *device, options);

  std::vector<runner::Program> programs;
  programs.reserve(configs.size());
  for (const Arguments& config : configs) {
    programs.push_back(device->build(device->generate(plan.kernel, plan.arguments(config))));
  }
  for (int round = 0; round < rounds; ++round) {
    std::vector<double> times(configs.size());
    // The order rotates, so that a drift in speed favours none.
    for (size_t turn = 0; turn < configs.size(); ++turn) {
      const size_t which = (round + turn) % configs.size();
      // Against a best time of 0, each gets the warm-up and the few samples of a clear loser.
      const results::Outcome outcome = referee.measure(programs[which], 0.0, plan.data.scratch);
      if (outcome.status != results::Status::Ok) throw Error({}, describe(configs[which]) + ": " + outcome.message);
      times[which] = time_us(outcome).value();
    }
    fmt::print("[{}]\n", fmt::join(times, ", "));
  }
}

}  // namespace
}  // namespace tw::tuner

int main(int argc, char** argv) try {
  if (argc == 2 && argv[1] == tw::runner::kWorkerArgument) return tw::runner::worker_main();
  if (argc < 6) {
    std::fputs("usage: bench_rematch KERNEL THREADS ROUNDS PROBLEM_JSON CONFIG_JSON...\n", stderr);
    return 2;
  }
  std::vector<tw::tuner::Arguments> configs;
  for (int n = 5; n < argc; ++n) configs.push_back(tw::tuner::arguments_from_json(argv[n], "a config"));
  tw::tuner::rematch(argv[1], tw::tuner::arguments_from_json(argv[4], "the problem"), configs, std::stoi(argv[2]),
                     std::stoi(argv[3]));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
