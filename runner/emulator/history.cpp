#include "runner/emulator/history.h"

#include <algorithm>

namespace tw::emulator {
namespace {

using Kind = Access::Kind;

bool conflict(const Access& a, const Access& b) {
  return (a.writes || b.writes) && (a.kind != Kind::Strong || b.kind != Kind::Strong);
}

bool are_alike(const Access& a, const Access& b) {
  return a.stamp.first == b.stamp.first && a.kind == b.kind && a.writes == b.writes;
}

/// A warp's lanes run its matrix instructions together, so those need nothing between them.
bool are_in_step(const Access& a, const Access& b) {
  return a.kind == Kind::Matrix && b.kind == Kind::Matrix && a.stamp.first == b.stamp.first;
}

/// PTX ISA, "Async proxy".
bool needs_fence(const Access& earlier, const Access& later) {
  return later.kind == Kind::Async && earlier.kind != Kind::Async;
}

}  // namespace

History::Chunk& History::chunk_at(uint64_t address) {
  const uint64_t number = address / kChunkBytes / kChunksInPage;
  if (number != last_number_) last_page_ = &pages_[last_number_ = number];
  return (*last_page_)[address / kChunkBytes % kChunksInPage];
}

std::optional<Race> History::add(Chunk& chunk, const Record& record, const Knowledge& knowledge, Lanes lanes,
                                 bool changes_nothing) {
  const Access& access = record.access;
  // Several writes of one byte stand in a chunk only if they wrote the same. To have seen one is enough for a reader.
  uint16_t seen = 0;
  uint16_t unseen = 0;
  std::optional<Race> doubt;
  bool is_recorded = false;
  for (Record& old : chunk) {
    const uint16_t common = old.bytes & record.bytes;
    if (common == 0) continue;
    if (conflict(old.access, access)) {
      const bool ordered = are_in_step(old.access, access) || knowledge.knows(lanes, old.access.stamp);
      if (ordered && !access.is_noncoherent &&
          (!needs_fence(old.access, access) || knowledge.knows(lanes, old.access.stamp, record.async_view))) {
        seen |= common;
        if (access.writes && access.kind != Kind::Strong) old.bytes &= ~common;
      } else if (!access.writes && old.access.kind != Kind::Strong) {
        unseen |= common;
        if ((common & ~seen) != 0) doubt = Race{old.access, ordered};
      } else if (!changes_nothing || !old.access.writes) {
        return Race{old.access, ordered};
      }
    } else if (are_alike(old.access, access)) {
      Stamp& stamp = old.access.stamp;
      if (old.bytes == record.bytes && stamp.time == access.stamp.time) {
        stamp.lanes |= access.stamp.lanes;
        is_recorded = true;
      } else if ((stamp.lanes & ~access.stamp.lanes) == 0) {
        old.bytes &= ~common;
      } else if (old.bytes == common) {
        stamp.lanes &= ~access.stamp.lanes;
      }
    }
  }
  if ((unseen & ~seen) != 0) return doubt;
  std::erase_if(chunk, [](const Record& old) { return old.bytes == 0; });
  if (!is_recorded) chunk.push_back(record);
  return std::nullopt;
}

std::optional<Race> History::add(uint64_t address, size_t bytes, const Access& access, const Knowledge& knowledge,
                                 Lanes lanes, bool changes_nothing) {
  for (const uint64_t end = address + bytes; address < end;) {
    const size_t first = address % kChunkBytes;
    const size_t count = std::min(kChunkBytes - first, end - address);
    const Record record{access, static_cast<uint16_t>(((1U << count) - 1) << first),
                        address >= kSharedWindow ? kAsyncShared : kAsyncGlobal};
    if (auto race = add(chunk_at(address), record, knowledge, lanes, changes_nothing)) return race;
    address += count;
  }
  return std::nullopt;
}

}  // namespace tw::emulator
