// The wall time of whole `tune` commands on a store of a million trials. Run it in the project's root.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "results/store.h"
#include "tests/support/quiet_tune.h"
#include "tests/support/scratch_folder.h"
#include "tuner/identity.h"

namespace tw::tuner {
namespace {

constexpr int kStoredProblems = 2000;
constexpr int kTrialsOfAProblem = 500;
constexpr const char* kGemm = "search-spaces/gemm.py --set M=256 --set N=256 --set K=256 --set dtype=float32";

/// With made-up trials of the same kernel on the same device, which no index tells from the real ones sooner.
void fill_store(const std::string& path) {
  results::Store store = results::Store::open(path);
  results::Problem problem = store.problems("gemm").at(0);
  const results::Trial real = store.winners(problem).at(0);
  for (int number = 0; number < kStoredProblems; ++number) {
    problem.arguments = fmt::format(R"({{"K":256,"M":{},"N":256,"dtype":"float32"}})", 257 + number);
    std::vector<results::Trial> trials(kTrialsOfAProblem, real);
    for (int index = 0; index < kTrialsOfAProblem; ++index) {
      results::Trial& trial = trials[index];
      trial.config = fmt::format(R"({{"block_M":{},"block_N":{}}})", 8 + index / 20 * 8, 16 + index % 20 * 16);
      trial.code = hash_of({problem.arguments, trial.config});
      trial.outcome = {.key = hash_of({trial.code}),
                       .answer = {.key = hash_of({problem.arguments}), .basis = real.outcome.answer.basis},
                       .toolchain = real.outcome.toolchain,
                       .timing = real.outcome.timing,
                       .rounds_us = {std::vector(6, 1000.0 + index * 37 % 500)}};
    }
    store.record(problem, trials);
  }
}

void measure_commands() {
  const test::ScratchFolder folder;
  const std::string path = folder.path() / "large.db";
  const std::vector<std::pair<std::string, std::string>> commands = {
      {"resume/guided_search_of_60", fmt::format("{} --budget 60", kGemm)},
      {"resume/job_of_72", "search-spaces/gemm.json --set M=256 --set N=256 --set K=128"},
      {"best", fmt::format("best {}", kGemm)}};
  for (const auto& [name, arguments] : commands) {
    const std::string command = fmt::format("{} --db '{}'", arguments, path);
    test::tune_quietly(command);
    benchmark::RegisterBenchmark(name.c_str(),
                                 [command](benchmark::State& state) {
                                   while (state.KeepRunning()) test::tune_quietly(command);
                                 })
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond)
        ->Iterations(20);
  }
  fill_store(path);
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace tw::tuner

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv);
    tw::tuner::measure_commands();
    return 0;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
  }
}
