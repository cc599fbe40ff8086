#include "runner/control_kernel.h"

#include "compiler/source/error.h"

namespace tw::runner {
namespace {

// Stores hold these kernels' times, so neither their work nor their grids may change. Each has more independent sums
// than a multiply-add unit has stages, which binds it by throughput as real kernels are.

constexpr int kControlBlocksPerThread = 16;
constexpr const char* kCpuControl = R"(
#if defined(__AVX512F__)
typedef float Vector __attribute__((vector_size(64)));
#elif defined(__AVX2__)
typedef float Vector __attribute__((vector_size(32)));
#else
typedef float Vector __attribute__((vector_size(16)));
#endif
#define EACH(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11)
#define START(n) Vector sum##n = start + float(n);
#define STEP(n) sum##n = sum##n * 0.999f + 0.5f;
#define KEEP(n) __builtin_memcpy(scratch + 64 * n, &sum##n, sizeof(Vector));
extern "C" void tw_control(void* const*, char* scratch, int block) {
  Vector start = {};
  for (unsigned lane = 0; lane < sizeof(Vector) / 4; ++lane) start[lane] = block + lane;
  EACH(START)
  for (int step = 0; step < 8192; ++step) { EACH(STEP) }
  EACH(KEEP)
}
)";
constexpr int kControlScratchBytes = 12 * 64;

constexpr int kControlBlocksPerSm = 8;
constexpr int kControlThreads = 256;
constexpr const char* kCudaControl = R"(
#line 1 "control.cu"
__device__ float tw_control_result;
extern "C" __global__ void tw_control() {
  float sums[8];
#pragma unroll
  for (int n = 0; n < 8; ++n) sums[n] = threadIdx.x + n;
#pragma unroll 16
  for (int step = 0; step < 1024; ++step) {
#pragma unroll
    for (int n = 0; n < 8; ++n) sums[n] = fmaf(sums[n], 0.999f, 0.5f);
  }
  float total = 0;
#pragma unroll
  for (int n = 0; n < 8; ++n) total += sums[n];
  if (total < 0) tw_control_result = total;
}
)";

}  // namespace

const char* control_source(const Target& target) { return target.is_cuda() ? kCudaControl : kCpuControl; }

double control_operations(const Target& target) {
  const launch::Step step = control_step(target);
  const int64_t multiply_adds = target.is_cuda() ? 8 * 1024 : 12 * 8192 * target.vector_bytes / 4;
  return 2 * static_cast<double>(step.blocks * step.threads * multiply_adds);
}

launch::Step control_step(const Target& target) {
  if (target.is_cuda()) return {"tw_control", kControlBlocksPerSm * target.processors, kControlThreads};
  return {"tw_control", kControlBlocksPerThread * target.processors, 1, kControlScratchBytes};
}

const Program* ControlKernel::program() const {
  const std::lock_guard lock(mutex_);
  if (!tried_) {
    // Candidates can be timed without it, and their own builds report a toolchain that is broken.
    try {
      program_ =
          Program{.binary = toolchain_.build(control_source(target_)), .recipe = {.steps = {control_step(target_)}}};
    } catch (const BuildFailure&) {
    } catch (const Error&) {
    }
    tried_ = true;
  }
  return program_ ? &*program_ : nullptr;
}

}  // namespace tw::runner
