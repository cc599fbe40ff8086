#include "runner/peaks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/ir/integer.h"
#include "runner/control_kernel.h"
#include "runner/shared_tensors.h"

namespace tw::runner {
namespace {

constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = kKiB * kKiB;
constexpr int64_t kPastCaches = 256 * kMiB;
constexpr int kCopyThreads = 256;

/// A program that takes no tensor, and what one run of it does.
struct PeakProbe {
  std::string name;
  std::string source;
  launch::Step step;
  double amount = 0;
};

// Memory that was never written is one page of zeros, which stays in the cache.
constexpr const char* kCpuSweep = R"(
extern "C" void tw_peak(void* const*, char* scratch, int) {{
  if (scratch[2 * {half} - 1] != 1) __builtin_memset(scratch, 1, 2 * {half});
  for (int pass = 0; pass < {passes}; ++pass) {{
    __builtin_memcpy(scratch + {half}, scratch, {half});
    asm volatile("" : : : "memory");
  }}
}}
)";

constexpr const char* kCudaSweep = R"(
#line 1 "peak.cu"
__device__ uint4 tw_memory[2 * {half} / 16];
extern "C" __global__ void tw_peak() {{
  uint4* from = tw_memory + blockIdx.x % ({half} / 16 / blockDim.x) * blockDim.x + threadIdx.x;
  from[{half} / 16] = *from;
}}
)";

PeakProbe sweep_probe(const Target& target, const char* name, int64_t half, int64_t passes) {
  const std::string source = fmt::format(fmt::runtime(target.is_cuda() ? kCudaSweep : kCpuSweep),
                                         fmt::arg("half", half), fmt::arg("passes", passes));
  const auto bytes = static_cast<double>(2 * half * passes);
  if (target.is_cuda()) return {name, source, {"tw_peak", passes * half / 16 / kCopyThreads, kCopyThreads}, bytes};
  return {name, source, {"tw_peak", target.processors, 1, 2 * half}, bytes * target.processors};
}

/// PTX ISA, "Warp Level Matrix Multiply-Accumulate Instructions" and its asynchronous warpgroup form.
struct TensorForm {
  const char* name;
  const char* types;  ///< Of the sums and of both operands.
  int depth;
  const char* wgmma_operands;  ///< Those after scale-d.
  int capability;
};

constexpr std::array kTensorForms = {
    TensorForm{"float16", "f32.f16.f16", 16, ", 1, 1, 0, 0", 80}, TensorForm{"tf32", "f32.tf32.tf32", 8, ", 1, 1", 80},
    TensorForm{"float8", "f32.e4m3.e4m3", 32, ", 1, 1", 89}, TensorForm{"int8", "s32.s8.s8", 32, "", 80}};

constexpr const char* kTensorLoop = R"(
#line 1 "peak.cu"
__device__ {sum} tw_result;
extern "C" __global__ void __launch_bounds__({threads}) tw_peak() {{
  __shared__ __align__(1024) unsigned tiles[1536];
  for (int at = threadIdx.x; at < 1536; at += {threads}) tiles[at] = 0x30303030 + at % 8;
  {setup}
  {sum} d[64] = {{}};
  for (int step = 0; step < {steps}; ++step) {{
    {product}
  }}
  {sum} total = 0;
#pragma unroll
  for (int n = 0; n < 64; ++n) total += d[n];
  if (total == 1) tw_result = total;
}}
)";

// Unswizzled tiles of 64 and 128 rows of 32 bytes, in core matrices of 8 rows of 16 bytes.
constexpr const char* kWarpgroupSetup = R"(asm volatile("fence.proxy.async;" : : : "memory");
  __syncthreads();
  const unsigned long long a = __cvta_generic_to_shared(tiles) / 16 | 8ull << 16 | 16ull << 32, b = a + 128;)";

PeakProbe tensor_probe(const Target& target, const TensorForm& form) {
  constexpr int kThreads = 256;
  constexpr int kSteps = 1024;
  const bool is_hopper = target.capability == 90;
  const std::string sum(form.types, 3);
  const auto sums = [&](int first, int count) {
    std::vector<std::string> operands;
    for (int n = first; n < first + count; ++n)
      operands.push_back(fmt::format(R"("+{}"(d[{}]))", sum == "f32" ? 'f' : 'r', n));
    return fmt::format("{}", fmt::join(operands, ", "));
  };
  std::string product;
  if (is_hopper) {
    std::vector<std::string> registers;
    for (int n = 0; n < 64; ++n) registers.push_back(fmt::format("%{}", n));
    const std::string one = fmt::format("wgmma.mma_async.sync.aligned.m64n128k{}.{} {{{}}}, %64, %65, 1{};", form.depth,
                                        form.types, fmt::join(registers, ", "), form.wgmma_operands);
    product = fmt::format(R"(asm volatile("wgmma.fence.sync.aligned; {0} {0} {0} {0} wgmma.commit_group.sync.aligned;")"
                          R"( "wgmma.wait_group.sync.aligned 0;" : {1} : "l"(a), "l"(b) : "memory");)",
                          one, sums(0, 64));
  }
  for (int first = 0; !is_hopper && first < 64; first += 4) {
    product +=
        fmt::format(R"(asm volatile("mma.sync.aligned.m16n8k{}.row.col.{}.{} {{%0, %1, %2, %3}}, {{%4, %4, %4, %4}},")"
                    R"( "{{%4, %4}}, {{%0, %1, %2, %3}};" : {} : "r"(a + {}));)",
                    form.depth, form.types, sum, sums(first, 4), first);
  }
  const int64_t blocks = 4 * target.processors;
  const int64_t sums_of_a_step = kThreads * 64 * (is_hopper ? 4 : 1);
  return {form.name,
          fmt::format(fmt::runtime(kTensorLoop), fmt::arg("sum", sum == "f32" ? "float" : "int"),
                      fmt::arg("threads", kThreads),
                      fmt::arg("setup", is_hopper ? kWarpgroupSetup : "const unsigned a = tiles[threadIdx.x];"),
                      fmt::arg("steps", kSteps), fmt::arg("product", product)),
          {"tw_peak", blocks, kThreads},
          2.0 * form.depth * static_cast<double>(blocks * kSteps * sums_of_a_step)};
}

std::vector<PeakProbe> peak_probes(const Target& target) {
  std::vector<PeakProbe> probes = {
      {"vector", control_source(target), control_step(target), control_operations(target)}};
  if (!target.is_cuda()) {
    probes.push_back(sweep_probe(target, "cache", 96 * kKiB, 256));
    probes.push_back(
        sweep_probe(target, "memory", std::max<int64_t>(kPastCaches / 2 / kMiB / target.processors, 4) * kMiB, 1));
    return probes;
  }
  probes.push_back(sweep_probe(target, "cache", 2 * kMiB, 64));
  probes.push_back(sweep_probe(target, "memory", kPastCaches / 2, 4));
  for (const TensorForm& form : kTensorForms) {
    if (target.capability >= form.capability) probes.push_back(tensor_probe(target, form));
  }
  return probes;
}

constexpr const char* kCpuCopy = R"(
extern "C" void tw_copy(void* const* tensors, char*, int block) {{
  const long start = block * {share}L, count = {bytes}L - start < {share}L ? {bytes}L - start : {share}L;
  __builtin_memcpy((char*)tensors[1] + start, (const char*)tensors[0] + start, count);
}}
)";

constexpr const char* kCudaCopy = R"(
#line 1 "copy.cu"
extern "C" __global__ void tw_copy(const uint4* __restrict__ from, uint4* __restrict__ to) {{
  const long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (at < {bytes}LL / 16) to[at] = from[at];
}}
)";

}  // namespace

std::string peak_name(const Target& target, ir::Type operands) {
  if (operands == ir::kFloat64) return "float64";
  if (!target.is_cuda() || operands.bits > 32) return "vector";
  if (!operands.is_float()) return operands.bits == 8 ? "int8" : "vector";
  if (operands.bits == 32) return "tf32";
  return operands.is_float8() && target.capability >= 89 ? "float8" : "float16";
}

Readings measure_peaks(const Device& device, const RunOrder& run) {
  const auto nothing = std::make_shared<const Problem>(
      Problem{.memory = std::make_shared<SharedTensors>(std::vector<tensors::Parameter>())});
  Readings peaks;
  for (const PeakProbe& probe : peak_probes(device.info().target)) {
    const Program program{.binary = device.build_source(probe.source), .recipe = {.steps = {probe.step}}};
    // The fastest sample counts, so it takes only the few that a clear loser gets.
    const Outcome outcome =
        run(nothing, {.kind = Order::Kind::Measure, .entrants = {{program}}, .best_us = 1e-9}).at(0);
    if (outcome.ok()) peaks[probe.name] = probe.amount / std::ranges::min(outcome.samples_us) * 1e6;
  }
  return peaks;
}

Copy make_copy(const Device& device, double bytes) {
  const Target& target = device.info().target;
  const int64_t length = std::max<int64_t>(std::llround(bytes / 32), 1) * 16;
  Problem problem{.params = {{{"from", ir::kFloat32, {length / 4}}, tensors::Role::Input},
                             {{"to", ir::kFloat32, {length / 4}}, tensors::Role::Output}}};
  problem.memory = std::make_shared<SharedTensors>(problem.params);
  problem.initial = problem.memory->views();
  for (size_t param = 0; param < 2; ++param)
    tensors::fill_initial(problem.initial[param], problem.params[param].role, 0);
  problem.answer.outputs.push_back({1, tensors::copy_of(problem.initial[0])});

  // Another thread pays only for a share that takes longer than waking it.
  const int64_t share =
      target.is_cuda() ? 16 * kCopyThreads : std::max(ir::ceil_div(length, 64 * target.processors) * 64, 64 * kKiB);
  const std::string source = fmt::format(fmt::runtime(target.is_cuda() ? kCudaCopy : kCpuCopy),
                                         fmt::arg("bytes", length), fmt::arg("share", share));
  const launch::Step step{"tw_copy", ir::ceil_div(length, share), target.is_cuda() ? kCopyThreads : 1};
  Program program{.binary = device.build_source(source), .recipe = {.steps = {step}}, .params = problem.params};
  return {std::move(problem), std::move(program)};
}

}  // namespace tw::runner
