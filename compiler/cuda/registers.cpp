#include "compiler/cuda/registers.h"

#include <algorithm>

#include "compiler/cuda/passes.h"
#include "compiler/ir/integer.h"
#include "compiler/passes/layouts.h"

namespace tw::cuda {
namespace {

// PTX ISA, "setmaxnreg".
constexpr int64_t kGrain = 8;
constexpr int64_t kLeast = 24;
/// With two warpgroups of consumers, this leaves the producer enough to find its tiles without spilling.
constexpr int64_t kMostForConsumers = 232;

/// The accumulator of the widest wgmma.
constexpr int64_t kMostForOneInstruction = 128;
constexpr int64_t kBesideFragments = 32;

}  // namespace

/// Each quarter of an SM has a quarter of the registers, and deals them out to its warps in eights.
int64_t registers_for_each_thread(int64_t threads, int64_t blocks, const Target& target) {
  const int64_t resident = ir::round_up(threads, kWarpgroupSize) * blocks;
  return std::min<int64_t>(target.registers_per_block / resident / kGrain * kGrain, target.registers_per_thread);
}

RegisterSplit split_registers(int64_t consumer_threads, int64_t blocks, const Target& target) {
  const int64_t groups = consumer_threads / kWarpgroupSize;
  const int64_t at_entry = registers_for_each_thread(consumer_threads + kWarpgroupSize, blocks, target);
  const int64_t pool = at_entry * (groups + 1);
  const int64_t consumer = std::min((pool - kLeast) / groups / kGrain * kGrain, kMostForConsumers);
  if (consumer <= at_entry) return {at_entry, at_entry, at_entry};
  return {at_entry, pool - groups * consumer, consumer};
}

bool fits_beside_producers(const ir::Launch& launch, int64_t blocks, const Target& target) {
  int64_t all = 0;
  int64_t widest = 0;
  for (const auto& [buffer, layout] : passes::layouts_in(launch.body)) {
    if (!layout.fragment) continue;
    int64_t bytes_in_two_rows = 2 * buffer->type.bytes();
    for (const auto& digit : layout.fragment->registers) bytes_in_two_rows *= digit.axis == 1 ? digit.extent : 1;
    widest = std::max(widest, std::min(bytes_in_two_rows / 4, kMostForOneInstruction));
    all += ir::ceil_div(layout.fragment->register_count() * buffer->type.bytes(), 4);
  }
  // The assembler refuses an instruction that does not fit in what a thread starts with.
  const RegisterSplit split = split_registers(launch.threads, blocks, target);
  return widest + kBesideFragments <= split.at_entry && all + kBesideFragments <= split.consumer;
}

}  // namespace tw::cuda
