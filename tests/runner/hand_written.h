#pragma once

#include <string>

#include "runner/bench.h"
#include "runner/shared_tensors.h"
#include "runner/tensors/elements.h"
#include "tests/runner/surroundings.h"

// One small problem, and kernels for it that go wrong in every way, written by hand so as to need no compiler of ours.
// X is an input, Y an output, and S, which starts as 2X, is both. The right kernel sets Y = X + 1 and S += X.
namespace tw::test {

inline constexpr int kBlocks = 4;
inline constexpr int kBlockSize = 32;
inline constexpr int kElements = kBlocks * kBlockSize;

inline runner::DeviceOptions with_test_worker() { return {.worker_program = beside_this_program("test_worker")}; }

inline runner::Problem hand_written_problem() {
  using tensors::Role;
  const auto spec = [](const char* name) { return tensors::TensorSpec{name, ir::kFloat32, {kElements}}; };
  runner::Problem problem{.params = {{spec("X"), Role::Input}, {spec("Y"), Role::Output}, {spec("S"), Role::Updated}}};
  problem.memory = std::make_shared<runner::SharedTensors>(problem.params);
  problem.initial = problem.memory->views();
  tensors::fill_initial(problem.initial[1], Role::Output, 0);
  problem.answer.outputs.push_back({.param = 1, .values = tensors::Tensor(spec("Y")), .tf32_tolerance = {.atol = 2}});
  problem.answer.outputs.push_back({.param = 2, .values = tensors::Tensor(spec("S"))});
  for (int index = 0; index < kElements; ++index) {
    const double x = index + 1;
    tensors::set_element(problem.initial[0], index, x);
    tensors::set_element(problem.initial[2], index, 2 * x);
    tensors::set_element(problem.answer.outputs[0].values.view(), index, x + 1);
    tensors::set_element(problem.answer.outputs[1].values.view(), index, 3 * x);
  }
  return problem;
}

/// The kernels, built once for a device.
class HandWrittenKernels {
 public:
  HandWrittenKernels(const Target& target, const runner::Problem& problem)
      : params_(problem.params),
        binary_(toolchain::open_toolchain(target)->build(std::string(target.is_cuda() ? kCuda : kCpu) + kKernels)) {}

  /// The program that runs these kernels in turn.
  runner::Program program(const std::vector<std::string>& symbols, int64_t memory_bytes = 0) const {
    runner::Program program{.binary = binary_, .params = params_};
    for (const std::string& symbol : symbols)
      program.recipe.steps.push_back({symbol, kBlocks, kBlockSize, memory_bytes});
    return program;
  }

 private:
  static constexpr const char* kCpu = R"(
    #define TRAP() __builtin_trap()
    #define KERNEL(name, body) extern "C" void name(void* const* tensors, char*, int block) { \
      volatile float *X = (float*)tensors[0], *Y = (float*)tensors[1], *S = (float*)tensors[2]; \
      for (int i = block * 32; i < block * 32 + 32; ++i) { body; } }
  )";
  // The line directive brings -lineinfo, so that the cubin holds its PTX for the stand-in driver.
  static constexpr const char* kCuda = R"(
#line 1 "hand_written.cu"
    #define TRAP() __trap()
    #define KERNEL(name, body) \
      extern "C" __global__ void name(volatile float* X, volatile float* Y, volatile float* S) { \
        int i = blockIdx.x * blockDim.x + threadIdx.x; body; }
  )";
  static constexpr const char* kKernels = R"(
    KERNEL(right, if (S[i] != 2 * X[i]) TRAP(); Y[i] = X[i] + 1; S[i] = S[i] + X[i])
    KERNEL(skip_last, if (i < 127) Y[i] = X[i] + 1; S[i] = S[i] + X[i])
    KERNEL(spoil, if (i == 5) Y[i] = Y[i] + 1)
    KERNEL(idle, (void)i)
    KERNEL(overrun, if (i == 0) Y[128] = 0)
    KERNEL(underrun, if (i == 0) S[-2] = 0)
    KERNEL(change_input, if (i == 7) X[i] = 0)
    KERNEL(wild_write, *(volatile float*)(64ULL + 4 * i) = 0)
    KERNEL(trap, TRAP())
    KERNEL(hang, while (X[i] > 0) {})
  )";

  std::vector<tensors::Parameter> params_;
  toolchain::Binary binary_;
};

}  // namespace tw::test
