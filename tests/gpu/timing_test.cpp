#include <algorithm>

#include "runner/cuda/metric_plan.h"
#include "tests/gpu/gpu.h"
#include "tests/support/catch.h"

namespace tw::runner {
namespace {

using test::gpu;

constexpr int64_t kStreamedBytes = 1 << 20;

/// An input of a MiB, which every L2 cache holds.
struct OneInput {
  OneInput() {
    problem.memory = std::make_shared<SharedTensors>(problem.params);
    problem.initial = problem.memory->views();
    tensors::fill_initial(problem.initial[0], tensors::Role::Input, 1);
  }

  Program program(const std::vector<launch::Step>& steps) const {
    return {.binary = binary, .recipe = {steps}, .params = problem.params};
  }

  static std::unique_ptr<Device> open(Cache cache) {
    DeviceOptions options = test::with_test_worker();
    options.cache = cache;
    return open_device(gpu().info().name, options);
  }

  Problem problem{.params = {{{"X", ir::kFloat32, {kStreamedBytes / 4}}, tensors::Role::Input}}};
  // Each load of `chase` waits for the one before. The lanes of `collide` store to one bank, 100 times.
  toolchain::Binary binary = toolchain::open_toolchain(gpu().info().target)->build(R"(
    extern "C" __global__ void chase(volatile float* X) {
      for (int at = 0; at < (1 << 18);) at += X[at] == 1e30f ? 128 : 256;
    }
    extern "C" __global__ void stream(volatile float* X) {
      if (X[blockIdx.x * blockDim.x + threadIdx.x] == 1e30f) __trap();
    }
    extern "C" __global__ void collide(float*) {
      __shared__ volatile float words[32 * 32];
      for (int step = 0; step < 100; ++step) words[32 * threadIdx.x] = step;
    }
  )");
};

TEST_CASE_METHOD(OneInput, "A chain of loads is slower from a cold L2 cache than from a warm one") {
  const auto fastest = [&](Cache cache) {
    const Outcome outcome = Bench(*open(cache), problem).measure(program({{"chase", 1}}));
    INFO(outcome.message);
    REQUIRE_FALSE(outcome.samples_us.empty());
    return std::ranges::min(outcome.samples_us);
  };
  CHECK(fastest(Cache::Cold) > 1.2 * fastest(Cache::Warm));
}

TEST_CASE_METHOD(OneInput, "NVML finds the GPU by its UUID, and its readings are plausible") {
  const Readings conditions = Bench(gpu(), problem).measure(program({{"chase", 1}})).conditions;
  const auto [name, least, most] = GENERATE(table<std::string, double, double>({{"sm_clock_mhz", 200, 4000},
                                                                                {"memory_clock_mhz", 200, 20000},
                                                                                {"temperature_c", 5, 110},
                                                                                {"power_w", 5, 2000},
                                                                                {"slowed", 0, 1}}));
  INFO(name << " of " << gpu().info().id);
  REQUIRE(conditions.contains(name));
  CHECK(conditions.at(name) >= least);
  CHECK(conditions.at(name) <= most);
}

TEST_CASE_METHOD(OneInput, "The control kernel takes what its multiply-adds should, in every round") {
  Bench bench(gpu(), problem);
  for (int round = 0; round < 3; ++round) {
    const Readings conditions = bench.round({{program({{"chase", 1}}), {}, 500}}).at(0).conditions;
    // An SM has 8 blocks of 256 threads with 8,192 each, and 128 lanes for them; on sm_80, 64.
    const double cycles = 8.0 * 256 * 8192 / (gpu().info().target.capability == 80 ? 64 : 128);
    const double ideal_us = cycles / conditions.at("sm_clock_mhz");
    CHECK(conditions.at("control_us") > 0.8 * ideal_us);
    CHECK(conditions.at("control_us") < 2 * ideal_us);
  }
}

TEST_CASE_METHOD(OneInput,
                 "Counters give the known traffic and conflicts of three launches, or the driver denies them") {
  const launch::Step stream{"stream", kStreamedBytes / 4 / 256, 256};
  const Program launches = program({stream, stream, {"collide", 1, 32}});
  const Outcome cold = Bench(gpu(), problem).count(launches);
  REQUIRE(cold.ok());
  if (cold.counters.empty()) {
    WARN("no counters: " << cold.message);
    CHECK_THAT(cold.message, !HasText("profiling failed") && !HasText("CUPTI failed") && !HasText("CUPTI lost"));
    return;
  }
  CHECK(cold.counters.size() + 1 >= all_counters().size());
  // The second launch finds what the first left in the cache.
  CHECK(cold.counters.at("dram_read_bytes") > 0.9 * kStreamedBytes);
  CHECK(cold.counters.at("dram_read_bytes") < 1.9 * kStreamedBytes);
  CHECK(cold.counters.at("dram_write_bytes") < 0.5 * kStreamedBytes);
  CHECK(cold.counters.at("l2_bytes") >= 2 * kStreamedBytes);
  CHECK(cold.counters.at("bank_conflicts") >= 31 * 100);
  CHECK(cold.counters.at("tensor_pipe_pct") < 1);
  CHECK(Bench(*open(Cache::Warm), problem).count(launches).counters.at("dram_read_bytes") < 0.5 * kStreamedBytes);
}

TEST_CASE("A kernel that updates a tensor in place survives the profiler's replay") {
  const Problem problem = test::hand_written_problem();
  const test::HandWrittenKernels kernels(gpu().info().target, problem);
  Bench bench(gpu(), problem);
  CHECK_THAT(bench.count(kernels.program({"right"})).message, !HasText("profiling failed"));
  CHECK_FALSE(bench.measure(kernels.program({"right"})).samples_us.empty());
}

}  // namespace
}  // namespace tw::runner
