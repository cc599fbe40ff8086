#pragma once

#include <unordered_map>

#include "runner/emulator/order.h"

namespace tw::emulator {

struct Access {
  /// The first three end with their instruction. A `Matrix` is by a whole warp, and a `Strong` one is atomic or
  /// volatile. A `Copy` is a cp.async. An `Async` one is by TMA or wgmma, in the async proxy.
  enum class Kind : uint8_t { Plain, Matrix, Strong, Copy, Async };

  Stamp stamp;
  uint32_t instruction = 0;
  uint16_t thread = 0;  ///< One that issued it, counted through the cluster.
  Kind kind = Kind::Plain;
  bool writes = false;
  bool is_noncoherent = false;  ///< A read through a cache that no write of this launch reaches.

  bool is_asynchronous() const { return kind >= Kind::Copy; }
};

struct Race {
  Access earlier;
  bool is_ordered;  ///< But not for the proxy or the cache that the later access uses.
};

/// For each byte, the accesses that a later one must be ordered after.
class History {
 public:
  /// Adds an access to generic addresses by `lanes`, unless it races. Threads may write the same value with no order
  /// among them, which is what `changes_nothing` says.
  std::optional<Race> add(uint64_t address, size_t bytes, const Access& access, const Knowledge& knowledge, Lanes lanes,
                          bool changes_nothing);

 private:
  static constexpr size_t kChunkBytes = 16;
  static constexpr size_t kChunksInPage = 32;

  struct Record {
    Access access;
    uint16_t bytes;  ///< A bit for each of the chunk's.
    View async_view;
  };
  using Chunk = std::vector<Record>;
  using Page = std::array<Chunk, kChunksInPage>;

  Chunk& chunk_at(uint64_t address);
  static std::optional<Race> add(Chunk& chunk, const Record& record, const Knowledge& knowledge, Lanes lanes,
                                 bool changes_nothing);

  std::unordered_map<uint64_t, Page> pages_;
  uint64_t last_number_ = ~uint64_t{0};
  Page* last_page_ = nullptr;
};

}  // namespace tw::emulator
