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

/// A thread's registers for one instruction and for all fragments that have a layout, each with some to work in.
struct Needs {
  int64_t widest = kBesideFragments;
  int64_t all = kBesideFragments;
};

Needs needs_of(const ir::Launch& launch) {
  Needs needs;
  for (const auto& [buffer, layout] : passes::layouts_in(launch.body)) {
    if (!layout.fragment) continue;
    // Neighbouring lanes share a line, along which an instruction may be as wide as it likes.
    const int along = layout.fragment->threads.empty() ? 1 : layout.fragment->threads[0].axis;
    int64_t bytes_in_two_lines = 2 * buffer->type.bytes();
    for (const auto& digit : layout.fragment->registers) bytes_in_two_lines *= digit.axis == along ? digit.extent : 1;
    needs.widest = std::max(needs.widest, std::min(bytes_in_two_lines / 4, kMostForOneInstruction) + kBesideFragments);
    needs.all += ir::ceil_div(layout.fragment->register_count() * buffer->type.bytes(), 4);
  }
  return needs;
}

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
  const Needs needs = needs_of(launch);
  // The assembler refuses an instruction that does not fit in what a thread starts with.
  const RegisterSplit split = split_registers(launch.threads, blocks, target);
  return needs.widest <= split.at_entry && needs.all <= split.consumer;
}

bool fits_in_registers(const ir::Launch& launch, const Target& target) {
  return needs_of(launch).all <= registers_for_each_thread(launch.threads, 1, target);
}

}  // namespace tw::cuda
