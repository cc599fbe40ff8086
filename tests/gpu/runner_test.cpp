#include <algorithm>

#include "tests/gpu/gpu.h"
#include "tests/runner/bench_contract.h"

namespace tw::runner {
namespace {

using test::gpu;

TEST_CASE("On the GPU, every kind of bad kernel is caught and costs one candidate") {
  test::check_that_bad_kernels_are_caught(gpu(), 5);
}

TEST_CASE("The GPU has the limits that we assume for its architecture, and a kernel gets all its shared memory") {
  const Target& target = gpu().info().target;
  CHECK(target.max_shared_bytes >= cuda_target(target.capability).max_shared_bytes);
  CHECK(target.max_threads == cuda_target(target.capability).max_threads);
  CHECK(target.registers_per_block == cuda_target(target.capability).registers_per_block);

  const Problem problem = test::hand_written_problem();
  const test::HandWrittenKernels kernels(target, problem);
  Bench bench(gpu(), problem);
  CHECK(bench.measure(kernels.program({"right"}, target.max_shared_bytes)).message.empty());
  CHECK(bench.check(kernels.program({"right"}, target.max_shared_bytes + 1)).status == Status::Crashed);
}

TEST_CASE("Two launches that each wait 1 ms on the GPU's own clock are timed at 2 ms") {
  Problem problem = test::hand_written_problem();
  problem.answer.outputs.clear();
  Program program{.recipe = {{{"wait", 1}, {"wait", 1}}}, .params = problem.params};
  program.binary = toolchain::open_toolchain(gpu().info().target)->build(R"(
    __device__ unsigned long long now() {
      unsigned long long ns;
      asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
      return ns;
    }
    extern "C" __global__ void wait(float*, float*, float*) {
      for (const unsigned long long start = now(); now() - start < 1000000;) {}
    }
  )");
  const Outcome outcome = Bench(gpu(), problem).measure(program);
  INFO(gpu().info().timing_method << outcome.message);
  REQUIRE(outcome.samples_us.size() >= 5);
  CHECK(std::ranges::min(outcome.samples_us) > 1980);
  CHECK(std::ranges::min(outcome.samples_us) < 2050);
}

}  // namespace
}  // namespace tw::runner
