// How busy one coordinator keeps 256 GPUs. The GPUs and their compilers are stand-ins that only sleep; the search, the
// code generation, the store and, under mpirun, the messages are real. Run it in the project's root.
//
//   [mpirun -n RANKS] bench_coordinator STRATEGY PROBLEMS BUDGET
#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "runner/cluster/cluster.h"
#include "runner/cluster/mpi.h"
#include "runner/session.h"
#include "tests/support/scratch_folder.h"
#include "tuner/flag_values.h"
#include "tuner/identity.h"
#include "tuner/json.h"
#include "tuner/schedule.h"
#include "tuner/search.h"

namespace tw::tuner {
namespace {

using namespace std::chrono_literals;

constexpr int kGpus = 256;
constexpr int kGpusOfANode = 8;
constexpr int kCompilersOfANode = 16;

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

/// A trial takes 1 s, and a build 0.5 s. It reports when it worked, by the clock that all ranks of a machine share.
class SleepingGpu final : public runner::Station, public runner::Device {
 public:
  explicit SleepingGpu(int number)
      : info_{.name = fmt::format("cuda:{}", number),
              .model = "Stand-in",
              .target = cuda_target(90),
              .timing_method = "none"} {}

  const runner::DeviceInfo& info() const override { return info_; }
  std::string toolchain_identity() const override { return "none"; }
  const Device& device() const override { return *this; }
  void rest() override {}
  std::unique_ptr<runner::Session> start(const runner::SharedTensors& /*initial*/) const override { return nullptr; }

  CompiledKernel generate(const language::Kernel& kernel, const Arguments& arguments) const override {
    return compile(kernel, arguments, {.target = info_.target});
  }

  runner::Program build(const CompiledKernel& kernel) const override {
    return runner::program_of(kernel, build_source(kernel.source));
  }

  toolchain::Binary build_source(const std::string& source) const override {
    std::this_thread::sleep_for(500ms);
    return {.image = hash_of({source}) + std::string(30'000, ' '), .resources = {.registers = 128}};
  }

  std::vector<runner::Outcome> run(const std::shared_ptr<const runner::Problem>& /*problem*/,
                                   const runner::Order& order) override {
    const double start = now();
    std::this_thread::sleep_for(1s);
    std::vector<runner::Outcome> outcomes;
    for (const runner::Entrant& entrant : order.entrants) {
      const double time_us = 100 + std::stoi(entrant.program.binary.image.substr(0, 4), nullptr, 16) / 100.0;
      outcomes.push_back({.samples_us = std::vector(100, time_us), .conditions = {{"start", start}, {"end", now()}}});
    }
    return outcomes;
  }

 private:
  runner::DeviceInfo info_;
};

runner::Node sleeping_node(int gpus, const std::string& host) {
  runner::Node node{.host = host, .compilers = gpus * kCompilersOfANode / kGpusOfANode};
  for (int number = 0; number < gpus; ++number) node.stations.push_back(std::make_unique<SleepingGpu>(number));
  return node;
}

struct Timesheet final : Listener {
  std::mutex mutex;
  std::map<std::string, std::pair<double, double>> trials;

  void on_stage(const std::string& /*stage*/) override {}
  void on_trial(const Arguments& /*config*/, const results::Outcome& outcome, bool /*reused*/,
                const Scoreboard& /*board*/) override {
    const std::lock_guard lock(mutex);
    for (const results::Readings& round : outcome.conditions)
      trials[outcome.key] = {round.at("start"), round.at("end")};
  }
};

std::vector<Plan> gemm_plans(const runner::Device& device, const std::string& strategy, int problems, int budget) {
  Job job{.kernel = "search-spaces/gemm.py:gemm", .settings = {.budget = {.candidates = budget}, .strategy = strategy}};
  job.problems.clear();
  for (int64_t number = 0; number < problems; ++number) {
    job.problems.push_back({{"M", {int64_t{128}}}, {"N", {int64_t{128}}}, {"K", {4096 + 64 * number}}});
  }
  for (const char* axis :
       {"block_M=64,128,192", "block_N=32,48,64,80,96,112,128,160", "block_K=16,32,48,64", "num_stages=1,2,3,4"}) {
    job.settings.space.push_back(parse_axis(axis));
  }
  Axis& unroll = job.settings.space.emplace_back(Axis{"compiler.unroll"});
  for (int64_t factor = 1; factor <= 64; ++factor) unroll.values.push_back({factor});
  return make_plans(job, device);
}

void coordinate(std::vector<runner::Node> nodes, const std::vector<std::string>& words) {
  Fleet fleet(std::move(nodes), {});
  const std::vector<Plan> plans =
      gemm_plans(fleet.device(0), words.at(0), std::stoi(words.at(1)), std::stoi(words.at(2)));
  std::vector<Demand> demands;
  demands.reserve(plans.size());
  for (const Plan& plan : plans) demands.push_back({0, useful_stations(plan, true)});
  const test::ScratchFolder folder;
  results::Store store = results::Store::open(folder.path() / "store.db");
  Timesheet sheet;

  const double start = now();
  schedule(fleet, demands, [&](size_t number, const Share& share) {
    tune(plans[number], share, {.store = &store, .build = "benchmark"}, sheet);
    return true;
  });
  const double whole = now() - start;
  double busy = 0;
  double first = now();
  double last = 0;
  for (const auto& [key, times] : sheet.trials) {
    busy += (times.second - times.first) / fleet.stations(0);
    first = std::min(first, times.first);
    last = std::max(last, times.second);
  }
  fmt::print("{} stand-in GPUs ran {} trials\n", fleet.stations(0), sheet.trials.size());
  fmt::print("busy from the first trial's start to the last one's end: {:.1f}% of {:.1f} s\n",
             100 * busy / (last - first), last - first);
  fmt::print("with the start and the last final: {:.1f}% of {:.1f} s\n", 100 * busy / whole, whole);
}

void run_benchmark(const std::vector<std::string>& words) {
  std::vector<runner::Node> nodes;
  nodes.push_back(runner::own_node({}, static_cast<int>(std::thread::hardware_concurrency())));
  if (!runner::Cluster::was_launched()) {
    for (int node = 0; node < kGpus / kGpusOfANode; ++node)
      nodes.push_back(sleeping_node(kGpusOfANode, std::to_string(node)));
    return coordinate(std::move(nodes), words);
  }
  runner::Cluster cluster(tilewright_version(), {});
  if (!cluster.is_coordinator()) {
    return cluster.serve([](runner::Interruption /*interruption*/) {
      return sleeping_node(kGpus / (runner::launched_ranks() - 1), std::to_string(getpid()));
    });
  }
  std::ranges::move(cluster.gather([](const std::string& warning) { throw std::runtime_error(warning); }),
                    std::back_inserter(nodes));
  coordinate(std::move(nodes), words);
}

}  // namespace
}  // namespace tw::tuner

int main(int argc, char** argv) {
  try {
    if (argc != 4) throw std::runtime_error("usage: bench_coordinator STRATEGY PROBLEMS BUDGET");
    tw::tuner::run_benchmark({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
  }
}
