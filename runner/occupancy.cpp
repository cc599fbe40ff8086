#include "runner/occupancy.h"

#include <algorithm>

#include "compiler/ir/integer.h"

namespace tw::runner {
namespace {

// CUDA C++ Programming Guide, "Technical Specifications per Compute Capability", and the toolkit's cuda_occupancy.h.
constexpr int64_t kWarpThreads = 32;
constexpr int64_t kRegisterFiles = 4;     // A warp's registers lie in one of them.
constexpr int64_t kRegisterUnit = 256;    // Of a warp's registers.
constexpr int64_t kSharedUnit = 128;      // Of a block's shared bytes.
constexpr int64_t kReservedBytes = 1024;  // The driver's, in each block.

struct Slots {
  int64_t warps;
  int64_t blocks;
};

Slots slots_of(int capability) {
  switch (capability) {
    case 80:
    case 90:
    case 100:
    case 103: return {.warps = 64, .blocks = 32};
    case 86:
    case 87:
    case 88: return {.warps = 48, .blocks = 16};
    default: return {.warps = 48, .blocks = 24};
  }
}

}  // namespace

Occupancy occupancy_of(const Target& target, int64_t threads, int64_t registers, int64_t shared_bytes) {
  const Slots slots = slots_of(target.capability);
  const int64_t warps = ir::round_up(std::max<int64_t>(threads, 1), kWarpThreads) / kWarpThreads;
  const int64_t by_memory =
      (target.max_shared_bytes + kReservedBytes) / ir::round_up(shared_bytes + kReservedBytes, kSharedUnit);
  int64_t blocks = std::min({slots.blocks, slots.warps / warps, by_memory});
  if (registers > 0) {
    const int64_t warps_in_a_file =
        target.registers_per_block / kRegisterFiles / ir::round_up(kWarpThreads * registers, kRegisterUnit);
    blocks = std::min(blocks, kRegisterFiles * warps_in_a_file / warps);
  }
  return {.blocks = static_cast<int>(blocks),
          .share = static_cast<double>(blocks * warps) / static_cast<double>(slots.warps)};
}

}  // namespace tw::runner
