// What one candidate of the shipped GEMM costs, on one core. Run it in the project's root.
//
//   source/...     reading and parsing the kernel's file, tracing, all passes and printing
//   candidate/...  that, and the host's compiler or NVRTC with ptxas

#include <benchmark/benchmark.h>

#include "compiler/compile/compile.h"
#include "compiler/source/error.h"
#include "runner/toolchain/toolchain.h"

namespace tw::benchmarks {
namespace {

struct Case {
  const char* name;
  const char* target;
  const char* dtype;
  int64_t size;
  int64_t block_m;
  int64_t block_n;
  int64_t block_k;
  int64_t threads;
  int64_t unroll;
};

// For each target: a usual config, and the shipped space's most costly on a problem that no tile divides.
constexpr Case kCases[] = {
    {"cpu/usual", "cpu", "float32", 1024, 256, 256, 128, 128, 1},
    {"cpu/largest_ragged", "cpu", "float32", 1001, 512, 512, 256, 128, 2},
    {"sm_90a/usual", "sm_90a", "float16", 4096, 128, 128, 32, 128, 1},
    {"sm_90a/largest", "sm_90a", "float16", 4096, 128, 256, 64, 256, 2},
    {"sm_90a/largest_ragged", "sm_90a", "float16", 4008, 128, 256, 64, 256, 2},
    {"sm_80/largest", "sm_80", "float16", 4096, 128, 256, 64, 256, 2},
};

CompiledKernel generate(const Case& c, const Target& target) {
  const language::Arguments arguments = {{"M", {c.size}},
                                         {"N", {c.size}},
                                         {"K", {c.size}},
                                         {"dtype", {std::string(c.dtype)}},
                                         {"block_M", {c.block_m}},
                                         {"block_N", {c.block_n}},
                                         {"block_K", {c.block_k}},
                                         {"threads", {c.threads}},
                                         {"compiler.unroll", {c.unroll}}};
  return compile(language::Kernel("search-spaces/gemm.py:gemm"), arguments, {target});
}

void time_case(benchmark::State& state, const Case& c, bool builds) {
  try {
    const Target target = parse_target(c.target);
    const auto compiler = builds ? toolchain::open_toolchain(target) : nullptr;
    while (state.KeepRunning()) {
      const CompiledKernel kernel = generate(c, target);
      if (builds) benchmark::DoNotOptimize(compiler->build(kernel.source));
    }
  } catch (const Error& error) {
    state.SkipWithError(error.what());
  }
}

void time_attention(benchmark::State& state, const char* target_name) {
  const language::Arguments arguments = {
      {"batch", {int64_t{4}}},     {"heads", {int64_t{32}}},    {"kv_heads", {int64_t{8}}},
      {"q_len", {int64_t{4000}}},  {"kv_len", {int64_t{4000}}}, {"dim", {int64_t{128}}},
      {"block_M", {int64_t{128}}}, {"block_N", {int64_t{128}}}, {"threads", {int64_t{256}}}};
  const Target target = parse_target(target_name);
  while (state.KeepRunning())
    benchmark::DoNotOptimize(compile(language::Kernel("search-spaces/attention.py"), arguments, {target}));
}

}  // namespace
}  // namespace tw::benchmarks

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (const bool builds : {false, true}) {
    for (const auto& c : tw::benchmarks::kCases) {
      const std::string name = std::string(builds ? "candidate/" : "source/") + c.name;
      benchmark::RegisterBenchmark(name.c_str(), tw::benchmarks::time_case, c, builds)
          ->UseRealTime()
          ->MinTime(builds ? 2 : 0.5)
          ->Unit(benchmark::kMillisecond);
    }
  }
  for (const char* target : {"sm_80", "sm_90a"}) {
    const std::string name = std::string("source/") + target + "/attention";
    benchmark::RegisterBenchmark(name.c_str(), tw::benchmarks::time_attention, target)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
