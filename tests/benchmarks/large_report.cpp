// The wall time and size of `tune report` for 100,000 made-up trials: bench_large_report FOLDER, in the project's root.
// The reports stay in the folder, for tests/reports/opening_time.py to open.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <filesystem>
#include <random>
#include <stdexcept>

#include "results/store.h"
#include "tests/support/quiet_tune.h"
#include "tuner/identity.h"

namespace tw::tuner {
namespace {

constexpr int kReportedTrials = 100'000;

/// Each problem has the manifest and the source of a real one. A tenth of the trials fail.
void make_store(const std::string& path, int problems) {
  test::tune_quietly(
      fmt::format("search-spaces/gemm.json --set M=256 --set N=256 --set K=256 --budget 1 --db '{}'", path));
  results::Store store = results::Store::open(path);
  results::Campaign real = store.campaigns().at(0);
  std::mt19937 random(0);
  for (int number = 0; number < problems; ++number) {
    real.problem.arguments = fmt::format(R"({{"K":256,"M":{},"N":256,"dtype":"float32"}})", 257 + number);
    std::vector<results::Trial> trials(kReportedTrials / problems, *real.winner);
    for (int index = 0; index < std::ssize(trials); ++index) {
      results::Trial& trial = trials[index];
      trial.config = fmt::format(
          R"({{"block_K":{},"block_M":{},"block_N":{},"compiler.raster":{},"compiler.unroll":{},"num_stages":{},"policy":"{}","threads":{}}})",
          16 << index % 5, 16 + index / 5 % 10 * 16, 16 + index / 50 % 10 * 16, index / 500 % 5 * 4,
          1 << index / 2500 % 4, 1 + index / 10000 % 5, index % 3 == 0 ? "FullRow" : "Square", 128 << index / 50000);
      trial.code = hash_of({real.problem.arguments, trial.config});
      const double time = index == 0 ? 100 : std::uniform_real_distribution(200.0, 9000.0)(random);
      trial.outcome = {.key = trial.code,
                       .answer = trial.outcome.answer,
                       .toolchain = trial.outcome.toolchain,
                       .timing = trial.outcome.timing,
                       .cost = results::Cost{time / 9000, 0.1}};
      if (index % 10 == 9) {
        trial.outcome.status = results::Status::Wrong;
        trial.outcome.reason = "output C";
        trial.outcome.message =
            fmt::format("'C' is wrong in {} of 65536 elements; C[0, 0] is {} but should be 1", index, time);
        continue;
      }
      trial.outcome.rounds_us = {std::vector(10, time)};
      for (double& sample : trial.outcome.rounds_us[0]) sample += static_cast<double>(random() % 50);
    }
    store.record(real.problem, trials);
    store.record_manifest(real.problem, real.manifest, true);
    results::Listing listing = *real.listing;
    listing.code = trials[0].code;
    listing.text += "// " + real.problem.arguments;
    store.record_listing(listing);
  }
}

void register_reports(const std::filesystem::path& folder, int problems) {
  const std::string store = folder / fmt::format("{}.db", problems);
  std::filesystem::remove(store);
  make_store(store, problems);
  for (const char* ending : {"html", "md", "csv", "json", "t4.json"}) {
    const std::string file = folder / fmt::format("{}.{}", problems, ending);
    const auto run = [=](benchmark::State& state) {
      while (state.KeepRunning()) test::tune_quietly(fmt::format("report --db '{}' -o '{}'", store, file));
      state.counters["MB"] = static_cast<double>(std::filesystem::file_size(file)) / 1e6;
    };
    benchmark::RegisterBenchmark(fmt::format("problems:{}/{}", problems, ending).c_str(), run)
        ->UseRealTime()
        ->Unit(benchmark::kSecond)
        ->Iterations(2);
  }
}

}  // namespace
}  // namespace tw::tuner

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv);
    if (argc != 2) throw std::runtime_error("usage: bench_large_report FOLDER");
    std::filesystem::create_directories(argv[1]);
    for (const int problems : {1, 2000}) tw::tuner::register_reports(argv[1], problems);
    benchmark::RunSpecifiedBenchmarks();
    return 0;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
  }
}
