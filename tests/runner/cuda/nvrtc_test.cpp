#include "runner/toolchain/cuda/nvrtc_compiler.h"
#include "runner/toolchain/cuda/toolkit.h"
#include "tests/runner/surroundings.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace tw::toolchain {
namespace {

constexpr const char* kLean = R"(extern "C" __global__ void lean(float* x) { x[threadIdx.x] += 1; })";

// 96 live values, where 2 blocks of 1024 threads leave 32 registers for each.
constexpr const char* kSpilling = R"(
  extern "C" __global__ void __launch_bounds__(1024, 2) spilling(volatile float* x) {
    float values[96];
    #pragma unroll
    for (int i = 0; i < 96; ++i) values[i] = x[i];
    #pragma unroll
    for (int i = 0; i < 96; ++i) x[i] = values[95 - i];
  }
)";

TEST_CASE("NVRTC gives a cubin and its PTX for the target, with no driver") {
  const std::string name = GENERATE("sm_80", "sm_90a", "sm_120");
  const auto nvrtc = open_toolchain(parse_target(name));
  const Binary binary = nvrtc->build(kLean);
  CHECK(binary.image.starts_with("\177ELF"));
  CHECK_THAT(binary.ptx, HasText(".target " + name + "\n") && HasText(".entry lean"));
  CHECK(binary.ptx.find('\0') == std::string::npos);
  CHECK_THAT(nvrtc->identity(), HasText("NVRTC 13.") && HasText(name));
}

TEST_CASE("Registers and spills are those of the worst entry point") {
  const auto nvrtc = open_toolchain(cuda_target(80));
  const Resources lean = nvrtc->build(kLean).resources;
  CHECK(lean.registers > 0);
  CHECK(lean.registers < 32);
  CHECK(lean.spill_bytes == 0);
  CHECK(lean.stack_bytes == 0);

  const Resources both = nvrtc->build(std::string(kSpilling) + kLean).resources;
  CHECK(both.registers == 32);
  CHECK(both.stack_bytes >= 64 * 4);
  CHECK(both.spill_bytes >= 2 * 64 * 4);
}

TEST_CASE("What the front end or ptxas refuses is a BuildFailure with the diagnostics") {
  const auto nvrtc = open_toolchain(cuda_target(80));
  CHECK_THROWS_AS(nvrtc->build("nonsense"), BuildFailure);
  const std::string too_new = R"(extern "C" __global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); })";
  CHECK_THROWS_AS(nvrtc->build(too_new), BuildFailure);
  CHECK_THROWS_WITH(nvrtc->build(too_new), HasText("wgmma"));
}

TEST_CASE("NVRTC stops when it is late or interrupted") {
  CHECK_THROWS_WITH(open_nvrtc(cuda_target(80), 0, {})->build(kLean), HasText("did not finish"));
  const std::atomic<bool> flag = true;
  CHECK_THROWS_AS(open_toolchain(cuda_target(80), {&flag})->build(kLean), Interrupted);
}

TEST_CASE("A library that is not on the loader's path is found in CUDA_HOME") {
  const test::ScratchFolder home;
  std::filesystem::create_directories(home.path() / "extras/CUPTI/lib64");
  std::filesystem::copy(test::beside_this_program("stand_in/libcuda.so.1"),
                        home.path() / "extras/CUPTI/lib64/libodd.so");
  CHECK_THROWS_WITH(open_toolkit_library("libodd.so"), HasText("libodd.so") && HasText("set CUDA_HOME"));
  const test::ScopedVariable chosen("CUDA_HOME", home.path());
  CHECK_NOTHROW(open_toolkit_library("libodd.so"));
}

}  // namespace
}  // namespace tw::toolchain
