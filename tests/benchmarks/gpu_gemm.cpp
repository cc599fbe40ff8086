// Times the winners of `tune --json` for a GEMM kernel beside cuBLASLt, on the first GPU:
//
//     bench_gpu_gemm search-spaces/gemm.py:gemm results.json [Google Benchmark's flags]
//
// Both read the same random inputs, must give the same product, and are timed alike in alternating rounds.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <list>

#include "compiler/source/error.h"
#include "runner/check/compare.h"
#include "runner/cuda/kernel_timer.h"
#include "runner/device.h"
#include "runner/launch/cuda/cuda_kernel.h"
#include "runner/tensors/elements.h"
#include "runner/tensors/fill.h"
#include "runner/worker.h"
#include "tests/benchmarks/cublaslt_gemm.h"
#include "tests/benchmarks/winners.h"

namespace tw::benchmarks {
namespace {

using runner::Workload;

constexpr int kRounds = 30;
constexpr int kSamplesPerRound = 10;

struct Gpu {
  explicit Gpu(int ordinal) : context(driver, ordinal) {}

  launch::Driver driver;
  launch::Context context;
  launch::Stream stream{driver};
  runner::KernelTimer timer{context, stream};
};

/// One problem, with our kernel and cuBLASLt's fastest algorithm ready on the same tensors.
class Contest {
 public:
  Contest(Gpu& gpu, const runner::Program& program)
      : gpu_(gpu),
        matrices_(matrices_of(program)),
        kernel_(gpu.driver, program.binary.image, program.recipe),
        library_(gpu.driver, matrices_, program.uses_tf32) {
    for (const tensors::Parameter& param : program.params) {
      const tensors::Tensor tensor(param.spec);
      tensors::fill_initial(tensor.view(), param.role, 0);
      memory_.emplace_back(gpu.driver, param.spec.bytes()).upload(tensor.view().data);
      addresses_.push_back(memory_.back().address());
    }
    ours_ = {.launch = [this] { kernel_.launch(gpu_.stream, addresses_); }, .kernels = kernel_.launched_symbols()};
    baseline_ = fastest_baseline();
    compare_products(program.uses_tf32);
  }

  std::string name() const {
    return fmt::format("gemm/{}/{}x{}x{}", ir::to_string(matrices_[0].type), matrices_[2].shape[0],
                       matrices_[2].shape[1], depth());
  }

  /// Returns cuBLASLt's time over ours.
  double run(benchmark::State& state) {
    std::vector<double> ours;
    std::vector<double> baseline;
    while (state.KeepRunning()) {
      // Who goes first alternates, since the clock sinks as the chip warms.
      const bool baseline_first = ours.size() % 2 == 1;
      if (baseline_first) baseline.push_back(time(baseline_));
      ours.push_back(time(ours_));
      if (!baseline_first) baseline.push_back(time(baseline_));
      state.SetIterationTime(ours.back() / 1e6);
    }
    const auto megaflops = static_cast<double>(2 * matrices_[2].element_count() * depth()) / 1e6;
    state.counters["TFLOP/s"] = megaflops / median(ours);
    state.counters["cuBLASLt_TFLOP/s"] = megaflops / median(baseline);
    return state.counters["ratio"] = median(baseline) / median(ours);
  }

 private:
  int64_t depth() const { return matrices_[0].shape[1]; }

  double time(const Workload& workload) { return median(gpu_.timer.samples_us(workload, kSamplesPerRound)); }

  Workload fastest_baseline() {
    std::vector<Workload> choices;
    for (const cublasLtMatmulAlgo_t& algorithm : library_.algorithms()) {
      Workload choice{.launch = [this, algorithm] { library_.launch(algorithm, addresses_, gpu_.stream); }};
      choice.launch();  // A first call may do more than later ones.
      choice.kernels = gpu_.timer.kernels_of(choice.launch);
      choices.push_back(choice);
    }
    std::vector<std::vector<double>> times(choices.size());
    for (int round = 0; round < 5; ++round) {
      for (size_t index = 0; index < choices.size(); ++index) times[index].push_back(time(choices[index]));
    }
    return choices[std::ranges::min_element(times, {}, median) - times.begin()];
  }

  /// Each `seed` starts C differently, so two products cannot agree by both being left unwritten.
  tensors::Tensor product_of(const Workload& workload, uint64_t seed) {
    tensors::Tensor product(matrices_[2]);
    tensors::fill_random(product.view(), seed);
    memory_[2].upload(product.view().data);
    workload.launch();
    gpu_.stream.synchronize();
    memory_[2].download(product.view().data);
    return product;
  }

  /// Allows a few roundings of a typical element, which is sqrt(K) / 3: cuBLASLt may round partial sums to C's type.
  void compare_products(bool uses_tf32) {
    const double rounding = std::max(tensors::unit_roundoff(matrices_[2].type), uses_tf32 ? 0x1p-11 : 0x1p-16);
    const check::Tolerance tolerance{.rtol = 4 * rounding, .atol = 3 * rounding * std::sqrt(depth())};
    if (const auto mismatch = check::compare(product_of(ours_, 1).view(), product_of(baseline_, 2).view(), tolerance)) {
      throw Error({}, "the product differs from cuBLASLt's: " + mismatch->message);
    }
  }

  Gpu& gpu_;
  std::vector<tensors::TensorSpec> matrices_;
  launch::CudaKernel kernel_;
  CublasLtGemm library_;
  std::vector<launch::DeviceMemory> memory_;
  std::vector<CUdeviceptr> addresses_;
  Workload ours_;
  Workload baseline_;
};

void run_contests(const std::string& kernel_reference, const std::string& results_path) {
  const language::Kernel kernel(kernel_reference);
  const std::unique_ptr<runner::Device> device = runner::open_device("cuda");
  const std::string& name = device->info().name;
  Gpu gpu(std::stoi(name.substr(name.find(':') + 1)));
  benchmark::AddCustomContext("gpu", device->info().model);
  benchmark::AddCustomContext("timing", gpu.timer.method());

  std::list<Contest> contests;
  std::map<std::string, double> ratios;
  for (const language::Arguments& winner : read_winners(results_path)) {
    Contest& contest = contests.emplace_back(gpu, device->build(device->generate(kernel, winner)));
    const auto run = [&contest, &ratios](benchmark::State& state) { ratios[contest.name()] = contest.run(state); };
    benchmark::RegisterBenchmark(contest.name().c_str(), run)
        ->UseManualTime()
        ->Iterations(kRounds)
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  for (const auto& [problem, ratio] : ratios) fmt::print(stderr, "{}: ratio to cuBLASLt {:.3f}\n", problem, ratio);
}

}  // namespace
}  // namespace tw::benchmarks

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == tw::runner::kWorkerArgument) return tw::runner::worker_main();
  benchmark::Initialize(&argc, argv);
  if (argc != 3) {
    std::fputs("usage: bench_gpu_gemm KERNEL RESULTS.json\n", stderr);
    return 2;
  }
  try {
    tw::benchmarks::run_contests(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
