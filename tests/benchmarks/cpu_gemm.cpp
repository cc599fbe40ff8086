// Times the winners of `tune --json` for a float32 GEMM kernel beside OpenBLAS and oneDNN:
//
//     bench_cpu_gemm search-spaces/gemm.py:gemm results.json THREADS [Google Benchmark's flags]
//
// All read the same random inputs, must give the same product, and are timed alike in rotating rounds.
// The peers take their number of threads from OPENBLAS_NUM_THREADS and OMP_NUM_THREADS.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <list>
#include <thread>

#include "compiler/source/error.h"
#include "runner/check/compare.h"
#include "runner/launch/cpu_kernel.h"
#include "runner/launch/shared_library.h"
#include "tests/benchmarks/winners.h"

namespace tw::benchmarks {
namespace {

using launch::SharedLibrary;

constexpr int kRounds = 15;
constexpr int kSamplesPerRound = 3;

/// The peers, opened at run time so that any installed version serves.
struct Peers {
  SharedLibrary openblas{"libopenblas.so", SharedLibrary::Lifetime::Process};
  SharedLibrary onednn{"libdnnl.so", SharedLibrary::Lifetime::Process};

  /// Throws Error unless both use that many threads and this CPU's widest vectors.
  void check_and_describe(const Target& target, int threads) const {
    const std::string core = openblas.function<const char* (*)()>("openblas_get_corename")();
    const int isa_number = onednn.function<int (*)()>("dnnl_get_effective_cpu_isa")();
    const std::string isa = onednn.function<const char* (*)(int)>("dnnl_cpu_isa2str")(isa_number);
    const int* version = onednn.function<const int* (*)()>("dnnl_version")();
    benchmark::AddCustomContext("OpenBLAS", openblas.function<const char* (*)()>("openblas_get_config")());
    benchmark::AddCustomContext("oneDNN", fmt::format("{}.{}.{} {}", version[0], version[1], version[2], isa));

    const bool wide = target.vector_bytes == 64;
    const std::string_view cores = wide ? "SkylakeX Cooperlake SapphireRapids" : "Haswell Zen";
    if (target.vector_bytes >= 32 && cores.find(core) == std::string_view::npos) {
      throw Error({}, fmt::format("OpenBLAS runs its {} kernels, which do not match this CPU's vectors", core),
                  fmt::format("set OPENBLAS_CORETYPE={}", wide ? "SkylakeX" : "Haswell"));
    }
    const bool onednn_wide = isa.find("avx512") != std::string::npos || isa.find("avx10") != std::string::npos;
    if (target.vector_bytes >= 32 && (wide ? !onednn_wide : isa.find("avx2") == std::string::npos)) {
      throw Error({}, fmt::format("oneDNN runs at {}, which does not match this CPU's vectors", isa));
    }
    if (openblas.function<int (*)()>("openblas_get_num_threads")() != threads ||
        onednn.function<int (*)()>("omp_get_max_threads")() != threads) {
      throw Error({}, "the peers use another number of threads", "set OPENBLAS_NUM_THREADS and OMP_NUM_THREADS");
    }
  }
};

struct Contender {
  std::string name;
  std::function<void()> run;
  std::vector<double> seconds;
};

class Contest {
 public:
  Contest(const runner::Program& program, const Peers& peers, launch::ThreadPool& pool)
      : kernel_(program.binary.image, program.recipe) {
    for (const tensors::TensorSpec& matrix : matrices_of(program)) {
      if (matrix.type != ir::kFloat32) throw Error({}, "the matrices must be float32");
      tensors::fill_initial(matrices_.emplace_back(matrix).view(), tensors::Role::Input, 0);
      pointers_.push_back(matrices_.back().view().data);
    }
    m_ = static_cast<int>(matrices_[0].spec().shape[0]);
    k_ = static_cast<int>(matrices_[0].spec().shape[1]);
    n_ = static_cast<int>(matrices_[1].spec().shape[1]);

    constexpr int kRowMajor = 101;
    constexpr int kNotTransposed = 111;
    const auto cblas =
        peers.openblas
            .function<void (*)(int, int, int, int, int, int, float, void*, int, void*, int, float, void*, int)>(
                "cblas_sgemm");
    const auto dnnl = peers.onednn.function<int (*)(char, char, int64_t, int64_t, int64_t, float, void*, int64_t, void*,
                                                    int64_t, float, void*, int64_t)>("dnnl_sgemm");
    void* const* p = pointers_.data();
    contenders_ = {{"Tilewright", [this, &pool, p] { kernel_.run(pool, p); }},
                   {"OpenBLAS",
                    [=, this] {
                      cblas(kRowMajor, kNotTransposed, kNotTransposed, m_, n_, k_, 1, p[0], k_, p[1], n_, 0, p[2], n_);
                    }},
                   {"oneDNN", [=, this] { dnnl('N', 'N', m_, n_, k_, 1, p[0], k_, p[1], n_, 0, p[2], n_); }}};
    compare_products();
  }

  std::string name() const { return fmt::format("gemm/float32/{}x{}x{}", m_, n_, k_); }

  void run(benchmark::State& state) {
    for (size_t round = 0; state.KeepRunning(); ++round) {
      for (size_t turn = 0; turn < contenders_.size(); ++turn) time(contenders_[(round + turn) % contenders_.size()]);
      state.SetIterationTime(contenders_[0].seconds.back());
    }
    for (const Contender& contender : contenders_) {
      state.counters[contender.name + "_GFLOP/s"] = 2e-9 * m_ * n_ * k_ / median(contender.seconds);
    }
    state.counters["ratio"] =
        std::min(median(contenders_[1].seconds), median(contenders_[2].seconds)) / median(contenders_[0].seconds);
  }

 private:
  static void time(Contender& contender) {
    // The last contender's idle threads spin for a while before they sleep.
    std::this_thread::sleep_for(std::chrono::milliseconds(150));
    contender.run();
    std::vector<double> samples;
    for (int sample = 0; sample < kSamplesPerRound; ++sample) {
      const auto start = std::chrono::steady_clock::now();
      contender.run();
      samples.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    contender.seconds.push_back(median(samples));
  }

  void compare_products() {
    std::vector<tensors::Tensor> products;
    for (const Contender& contender : contenders_) {
      tensors::fill_initial(matrices_[2].view(), tensors::Role::Output, 0);
      contender.run();
      products.push_back(copy_of(matrices_[2].view()));
      const check::Tolerance tolerance{.rtol = 1e-5, .atol = 2e-5 * std::sqrt(k_)};
      if (const auto mismatch = check::compare(products.back().view(), products[0].view(), tolerance)) {
        throw Error({}, fmt::format("the product differs from {}'s: {}", contender.name, mismatch->message));
      }
    }
  }

  launch::CpuKernel kernel_;
  std::vector<tensors::Tensor> matrices_;
  std::vector<void*> pointers_;
  int m_;
  int n_;
  int k_;
  std::vector<Contender> contenders_;
};

void run_contests(const language::Kernel& kernel, const std::string& results_path, int threads) {
  const auto device = runner::open_device("cpu", {.threads = threads});
  const Peers peers;
  peers.check_and_describe(device->info().target, threads);
  benchmark::AddCustomContext("cpu", device->info().model);
  launch::ThreadPool pool(threads);

  std::list<Contest> contests;
  for (const language::Arguments& winner : read_winners(results_path)) {
    Contest& contest = contests.emplace_back(device->build(device->generate(kernel, winner)), peers, pool);
    std::string label;
    for (const auto& [name, value] : winner) label += fmt::format("{}={} ", name, repr(value));
    const auto run = [&contest, label](benchmark::State& state) {
      contest.run(state);
      state.SetLabel(label);
    };
    benchmark::RegisterBenchmark(fmt::format("{}/threads:{}", contest.name(), threads).c_str(), run)
        ->UseManualTime()
        ->Iterations(kRounds)
        ->Unit(benchmark::kMillisecond);
  }
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace tw::benchmarks

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc != 4) {
    std::fputs("usage: bench_cpu_gemm KERNEL RESULTS.json THREADS\n", stderr);
    return 2;
  }
  try {
    tw::benchmarks::run_contests(tw::language::Kernel(argv[1]), argv[2], std::stoi(argv[3]));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
