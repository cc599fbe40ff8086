#pragma once

#include "runner/emulator/machine.h"

namespace tw::emulator {

/// Constant memory counts as global. The name of a parameter stands for its generic address, whose low 32 bits will do
/// for one of a kernel.
enum class Space : uint8_t { Generic, Global, Local, Param, Shared, ClusterShared };

inline uint64_t window_of(Space space) {
  if (space == Space::Param) return kParamWindow;
  return space >= Space::Shared ? kSharedWindow : space == Space::Local ? kLocalWindow : 0;
}

/// Bytes that a lane may use.
struct Place {
  std::byte* data = nullptr;
  size_t bytes = 0;
  uint64_t address = 0;                    ///< Generic.
  Block* block = nullptr;                  ///< In shared memory.
  const Allocation* allocation = nullptr;  ///< In global memory.
};

/// Throws if the bytes are misaligned or out of bounds.
Place locate(Warp& warp, int lane, Space space, uint64_t address, size_t bytes, size_t alignment);

/// Checks a read by `lanes` for races.
void note_read(Warp& warp, Lanes lanes, const Place& place, const Access& access);

/// Checks a write by `lanes` for races, and carries it out.
void write(Warp& warp, Lanes lanes, const Place& place, const Access& access, const void* from);

/// The address in the cluster of a block's own shared memory. Hardware takes 18 bits of it for a wgmma.
inline uint32_t in_block(uint64_t address, int rank) {
  return static_cast<uint32_t>(address % (1 << kRankShift)) + (static_cast<uint32_t>(rank) << kRankShift);
}

}  // namespace tw::emulator
