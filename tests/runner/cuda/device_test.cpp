#include <dlfcn.h>

#include "compiler/source/error.h"
#include "tests/runner/bench_contract.h"
#include "tests/runner/cuda/on_gpu.h"
#include "tests/support/captured_output.h"

namespace tw::runner {
namespace {

using test::check_samples;
using test::kColdKernelMicroseconds;
using test::OnGpu;
using test::ScopedVariable;
using test::StandIn;
using test::with_test_worker;

TEST_CASE_METHOD(StandIn, "GPUs are listed first with the driver's limits, and this process never loads the driver") {
  const ScopedVariable gpus("STAND_IN_GPUS", "75 90 86");
  const DeviceList list = list_devices(with_test_worker());
  REQUIRE(list.devices.size() == 4);
  const DeviceInfo& first = list.devices[0];
  CHECK(first.name == "cuda:1");
  CHECK(first.model == "Stand-in 90");
  CHECK_THAT(first.driver, HasText("CUDA 13."));
  CHECK(first.timing_method == "cupti, L2 flushed");
  CHECK(first.id == std::string(stand_in::kUuidStart) + "01");
  CHECK(list.devices[1].id == std::string(stand_in::kUuidStart) + "02");
  CHECK(first.target.name == "sm_90a");
  CHECK(first.target.processors == stand_in::kProcessors);
  CHECK(first.target.max_shared_bytes == stand_in::kSharedBytes);
  CHECK(list.devices[1].target.name == "sm_86");
  CHECK(list.devices[2].name == "cpu");
  CHECK_THAT(list.gpu_note, HasText("cuda:0 (Stand-in 75): sm_75 is too old"));

  CHECK(open_device("auto", with_test_worker())->info().name == "cuda:1");
  CHECK_THROWS_WITH(open_device("cuda:0", with_test_worker()), HasText("sm_75 is too old"));
  CHECK_THROWS_WITH(open_device("cuda:3", with_test_worker()), HasText("the last GPU is cuda:2"));
  OnGpu gpu("cuda:2");
  CHECK(gpu.bench.check(gpu.kernels.program({"right"})).ok());
  CHECK(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) == nullptr);
}

TEST_CASE_METHOD(OnGpu, "Source that NVRTC refuses in its worker is a BuildFailure, and the next build works") {
  CHECK_THROWS_AS(device->build({.source = "no such thing"}), BuildFailure);
  CHECK_THROWS_WITH(device->build({.source = "no such thing"}), HasText("NVRTC refused") && HasText("kernel.cu(1)"));
  CHECK(bench.check(kernels.program({"right"})).ok());
}

TEST_CASE_METHOD(StandIn, "With no GPU to use, cuda is an Error that says why, and auto is the CPU") {
  const auto [variable, value, cause] = GENERATE(table<const char*, std::string, std::string>({
      {"STAND_IN_GPUS", "", "CUDA_ERROR_NO_DEVICE"},
      {"STAND_IN_GPUS", "70", "sm_70 is too old"},
      {"STAND_IN_GPUS", "990", "cannot compile for sm_990"},
      {"STAND_IN_VERSION", "12080", "the NVIDIA driver is for CUDA 12"},
  }));
  const ScopedVariable setting(variable, value);
  CHECK_THROWS_AS(open_device("cuda", with_test_worker()), Error);
  CHECK_THROWS_WITH(open_device("cuda", with_test_worker()), HasText("no GPU") && HasText(cause));
  CHECK_THAT(list_devices(with_test_worker()).gpu_note, HasText(cause));
  CHECK(open_device("auto", with_test_worker())->info().name == "cpu");
}

TEST_CASE_METHOD(StandIn, "On the stand-in GPU, every kind of bad kernel is caught and costs one candidate") {
  test::check_that_bad_kernels_are_caught(*open_device("cuda", with_test_worker()), 1.5);
}

TEST_CASE_METHOD(OnGpu, "The number that a kernel leaves in mapped memory before its trap names the failed assert") {
  Program program{.recipe = {{{"fail_second_assert", 1, 1}}, {"first", "second", "third"}}, .params = problem.params};
  program.binary = toolchain::open_toolchain(device->info().target)->build(R"(
#line 1 "asserts.cu"
    __device__ unsigned* tw_assert_record;
    extern "C" __global__ void fail_second_assert() { *tw_assert_record = 2, __threadfence_system(), __trap(); }
    extern "C" __global__ void trap() { __trap(); }
  )");
  const Outcome failed = bench.check(program);
  CHECK(failed.failed_assert);
  CHECK(failed.message == "second");

  program.recipe.steps[0].symbol = "trap";
  const Outcome other = bench.check(program);
  CHECK_FALSE(other.failed_assert);
  CHECK_THAT(other.message, HasText("CUDA_ERROR_LAUNCH_FAILED"));
  CHECK(bench.check(kernels.program({"right"})).ok());
}

TEST_CASE_METHOD(OnGpu, "A fault that spoils the context is named, and the next candidate gets a fresh one") {
  const auto [body, error, reason] = GENERATE(table<std::string, std::string, std::string>({
      {"X[1 << 28] = 0", "CUDA_ERROR_ILLEGAL_ADDRESS", "out of bounds"},
      {"*(volatile int*)((char*)X + 2) = 0", "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned"},
      {"assert(X[0] < 0)", "CUDA_ERROR_ASSERT", "X[0] < 0"},
      {R"(asm volatile("bar.sync %0, 64;" ::"r"(threadIdx.x / 32)))", "CUDA_ERROR_LAUNCH_TIMEOUT", "deadlock"},
      {"s[threadIdx.x] = 1; X[threadIdx.x] = s[63 - threadIdx.x]", "CUDA_ERROR_LAUNCH_FAILED", "missing barrier"},
  }));
  Program program{.recipe = {{{"faulty", 1, 64, 256}}}, .params = problem.params};
  const std::string head = "\n#line 1\nextern __shared__ float s[]; extern \"C\" __global__ void faulty(float* X) {";
  program.binary = toolchain::open_toolchain(device->info().target)->build(head + body + "; }");

  Outcome outcome;
  const std::vector<std::string> lines = test::lines_written_to(STDERR_FILENO, [&] { outcome = bench.check(program); });
  CHECK(outcome.status == Status::Crashed);
  CHECK_THAT(outcome.message, HasText(error));
  REQUIRE_FALSE(lines.empty());
  CHECK_THAT(lines.front(), HasText(reason));
  CHECK(bench.check(kernels.program({"right"})).ok());
}

TEST_CASE_METHOD(OnGpu, "A launch that the driver refuses costs one candidate") {
  Program program = kernels.program({"right"});
  program.recipe.steps[0].threads = stand_in::kThreads + 1;
  const Outcome outcome = bench.check(program);
  CHECK(outcome.status == Status::Crashed);
  CHECK_THAT(outcome.message, HasText("launching the kernel") && HasText("CUDA_ERROR_INVALID_VALUE"));
  CHECK(bench.check(kernels.program({"right"})).ok());
}

TEST_CASE("Tensors go to the GPU that was chosen, among GPUs of one model") {
  const ScopedVariable gpus("STAND_IN_GPUS", "90 90 90");
  const ScopedVariable memory("STAND_IN_MEMORY", "0 1000000000 0");
  OnGpu roomy("cuda:1");
  check_samples(roomy.bench.measure(roomy.kernels.program({"right"})), kColdKernelMicroseconds);
  OnGpu full(GENERATE("cuda:0", "cuda:2"));
  CHECK_THROWS_WITH(full.bench.check(full.kernels.program({"right"})), HasText("CUDA_ERROR_OUT_OF_MEMORY"));
}

TEST_CASE("Each GPU runs the binary for its own chip, and refuses another's") {
  const ScopedVariable gpus("STAND_IN_GPUS", "80 90");
  OnGpu ampere("cuda:0");
  OnGpu hopper("cuda:1");
  for (const auto& [gpu, other] : {std::pair(&ampere, &hopper), {&hopper, &ampere}}) {
    CHECK_THAT(gpu->bench.check(other->kernels.program({"right"})).message, HasText("CUDA_ERROR_NO_BINARY_FOR_GPU"));
    CHECK(gpu->bench.check(gpu->kernels.program({"right"})).ok());
  }
}

TEST_CASE("A sample is the sum of the kernel's own launches, from a cold cache and restored tensors") {
  OnGpu gpu;
  check_samples(gpu.bench.measure(gpu.kernels.program({"right"})), kColdKernelMicroseconds);

  // Only the first launch finds the cache cold, and a step of no blocks is not launched.
  Program program = gpu.kernels.program({"idle", "right", "idle", "idle"});
  program.recipe.steps.back().blocks = 0;
  check_samples(gpu.bench.measure(program), 2 * kColdKernelMicroseconds);
}

TEST_CASE("A batch with a lost record is taken again, and never yields a time") {
  const std::string loss = GENERATE("drop", "omit", "untimed");
  {
    const ScopedVariable cupti("STAND_IN_CUPTI", loss + "-once");
    OnGpu gpu;
    check_samples(gpu.bench.measure(gpu.kernels.program({"right"})), kColdKernelMicroseconds);
  }
  const ScopedVariable cupti("STAND_IN_CUPTI", loss);
  OnGpu gpu;
  CHECK_THROWS_WITH(gpu.bench.measure(gpu.kernels.program({"right"})), HasText("CUPTI keeps losing"));
  CHECK(gpu.bench.check(gpu.kernels.program({"right"})).ok());
}

TEST_CASE("Under another profiler, events take the times and the method says so") {
  OnGpu opened_before;
  const ScopedVariable cupti("STAND_IN_CUPTI", "held");
  OnGpu gpu;
  CHECK(gpu.device->info().timing_method == "events (another profiler holds CUPTI), L2 flushed");
  check_samples(gpu.bench.measure(gpu.kernels.program({"right"})),
                kColdKernelMicroseconds + stand_in::kGapNanoseconds / 1e3);
  CHECK_THROWS_WITH(opened_before.bench.measure(gpu.kernels.program({"right"})), HasText("the timing method changed"));
}

TEST_CASE("A kernel gets all the shared memory that the GPU has, and no more") {
  OnGpu gpu;
  CHECK(gpu.bench.check(gpu.kernels.program({"right"}, stand_in::kSharedBytes)).ok());
  const Outcome outcome = gpu.bench.check(gpu.kernels.program({"right"}, stand_in::kSharedBytes + 1));
  CHECK(outcome.status == Status::Crashed);
  CHECK_THAT(outcome.message, HasText("90001 bytes of shared memory"));
}

TEST_CASE("A GPU with too little memory is an Error, not a crashed candidate") {
  // The second has room for the tensors, and not for flushing the cache.
  const ScopedVariable memory("STAND_IN_MEMORY", GENERATE("100000", "800000"));
  OnGpu gpu;
  CHECK_THROWS_AS(gpu.bench.measure(gpu.kernels.program({"right"})), Error);
  CHECK_THROWS_WITH(gpu.bench.measure(gpu.kernels.program({"right"})), HasText("CUDA_ERROR_OUT_OF_MEMORY"));
}

}  // namespace
}  // namespace tw::runner
