#include "runner/emulator/memory.h"

#include <fmt/core.h>

#include <cstring>

namespace tw::emulator {
namespace {

bool fits(uint64_t offset, size_t bytes, size_t size) { return offset <= size && bytes <= size - offset; }

[[noreturn]] void fail_outside(const Warp& warp, int lane, uint64_t offset, size_t bytes, std::string_view memory,
                               size_t size) {
  warp.fail(Fault::Kind::OutOfBounds,
            fmt::format("{} bytes at byte {} of {}, which has {}", bytes, static_cast<int64_t>(offset), memory, size),
            lane);
}

Place in_shared(Warp& warp, int lane, Space space, uint64_t address, size_t bytes) {
  const uint64_t rank = address >> kRankShift;
  const bool is_reachable =
      space == Space::Shared ? rank == static_cast<uint64_t>(warp.block.rank) : rank < warp.cluster.blocks.size();
  Block& block = is_reachable ? warp.cluster.blocks[rank] : warp.block;
  const uint64_t offset = address - in_block(kSharedStart, block.rank);
  if (!fits(offset, bytes, block.shared.size()))
    fail_outside(warp, lane, offset, bytes, "shared memory", block.shared.size());
  return {block.shared.data() + offset, bytes, kSharedWindow + address, &block};
}

Place in_global(Warp& warp, int lane, uint64_t address, size_t bytes) {
  const Allocation* nearest = nullptr;
  uint64_t least_distance = uint64_t{1} << 28;
  for (const Allocation& allocation : warp.cluster.grid.memory) {
    const uint64_t offset = address - reinterpret_cast<uint64_t>(allocation.bytes.data());
    if (fits(offset, bytes, allocation.bytes.size())) {
      return {allocation.bytes.data() + offset, bytes, address, nullptr, &allocation};
    }
    const uint64_t distance = std::min(-offset, offset + bytes - allocation.bytes.size());
    if (distance < least_distance) nearest = &allocation, least_distance = distance;
  }
  if (nearest == nullptr)
    warp.fail(Fault::Kind::OutOfBounds, fmt::format("{} bytes that are near no tensor", bytes), lane);
  fail_outside(warp, lane, address - reinterpret_cast<uint64_t>(nearest->bytes.data()), bytes,
               fmt::format("'{}'", nearest->name), nearest->bytes.size());
}

Place in_bounds(Warp& warp, int lane, Space space, uint64_t address, size_t bytes) {
  if (space >= Space::Shared) return in_shared(warp, lane, space, address % kWindowBytes, bytes);
  const uint64_t offset = address % kWindowBytes;
  const bool is_generic = space == Space::Generic || (space == Space::Param && address != offset);
  const uint64_t window = is_generic ? address - offset : window_of(space);
  if (window == kSharedWindow) return in_shared(warp, lane, space, offset, bytes);
  if (window == kLocalWindow) {
    const size_t size = warp.local.size() / kLanes;
    if (!fits(offset, bytes, size)) fail_outside(warp, lane, offset, bytes, "local memory", size);
    return {warp.local.data() + lane * size + offset, bytes, window + offset};
  }
  if (window != kParamWindow) return in_global(warp, lane, address, bytes);
  std::vector<std::byte>& params = warp.cluster.grid.params;
  if (!fits(offset, bytes, params.size())) fail_outside(warp, lane, offset, bytes, "the parameters", params.size());
  return {params.data() + offset, bytes, address};
}

std::string name_of(const Place& place) {
  if (place.block != nullptr) return "shared memory";
  return place.allocation != nullptr ? fmt::format("'{}'", place.allocation->name) : "memory";
}

void note(Warp& warp, Lanes lanes, const Place& place, const Access& access, bool changes_nothing) {
  if (place.block == nullptr && (place.allocation == nullptr || !place.allocation->writable)) return;
  warp.cluster.grid.work += static_cast<int64_t>(1 + place.bytes / 32);
  const std::optional<Race> race =
      warp.cluster.history.add(place.address, place.bytes, access, warp.knowledge, lanes, changes_nothing);
  if (race) warp.cluster.fail_by_race(*race, access, name_of(place));
  if (place.block != nullptr && place.block != &warp.block) place.block->must_outlive(access);
}

}  // namespace

Place locate(Warp& warp, int lane, Space space, uint64_t address, size_t bytes, size_t alignment) {
  const Place place = in_bounds(warp, lane, space, address, bytes);
  if (address % alignment != 0) {
    warp.fail(
        Fault::Kind::Misaligned,
        fmt::format("an address in {} is {} past a multiple of {}", name_of(place), address % alignment, alignment),
        lane);
  }
  return place;
}

void note_read(Warp& warp, Lanes lanes, const Place& place, const Access& access) {
  note(warp, lanes, place, access, false);
}

void write(Warp& warp, Lanes lanes, const Place& place, const Access& access, const void* from) {
  if (place.allocation != nullptr ? !place.allocation->writable : place.address >= kParamWindow) {
    warp.fail(Fault::Kind::OutOfBounds, fmt::format("a write to {}, which is read-only", name_of(place)),
              first_lane(lanes));
  }
  const bool changes_nothing = std::memcmp(place.data, from, place.bytes) == 0;
  note(warp, lanes, place, access, changes_nothing);
  std::memcpy(place.data, from, place.bytes);
  if (!changes_nothing && (place.block != nullptr || place.allocation != nullptr)) ++warp.cluster.changes;
}

}  // namespace tw::emulator
