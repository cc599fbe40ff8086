#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "runner/emulator/instructions/reduction.h"
#include "runner/emulator/instructions/sets.h"
#include "runner/emulator/mbarrier.h"
#include "runner/emulator/tensor_map.h"

// The copies of the TMA unit. As a cp.async does, each moves its bytes as it starts.
namespace tw::emulator {
namespace {

constexpr uint32_t kChunkBytes = 16;

/// What a copy moves, in chunks that a swizzle leaves whole.
struct Transfer {
  struct Chunk {
    uint32_t offset;  ///< In shared memory, before the swizzle.
    uint64_t global;
    uint32_t bytes_inside;  ///< Those from the start that the tensor has.
  };

  std::vector<Chunk> chunks;
  uint32_t swizzle_bytes = kChunkBytes;
  uint32_t alignment = kChunkBytes;  ///< In shared memory.
  Type element;
  bool fills_with_nan = false;
};

Type element_type(const TensorMap& map) {
  const int bits = 8 * map.element_bytes;
  switch (map.element) {
    case TensorMap::Element::Unsigned: return {Type::Kind::Unsigned, bits};
    case TensorMap::Element::Signed: return {Type::Kind::Signed, bits};
    case TensorMap::Element::BFloat: return kBF16;
    case TensorMap::Element::TFloat: return kTF32;
    default: return bits == 16 ? kF16 : bits == 32 ? kF32 : kF64;
  }
}

/// PTX ISA, "Tensors": the box lies densely in shared memory, with axis 0 fastest.
Transfer box_of(const TensorMap& map, const std::array<int64_t, kMostAxes>& corner) {
  Transfer transfer{{}, map.swizzle_bytes, 128, element_type(map), map.fills_with_nan};
  const uint32_t row_bytes = map.box[0] * map.element_bytes;
  const uint32_t pitch = std::max(row_bytes, transfer.swizzle_bytes);
  std::array<int64_t, kMostAxes> at = corner;
  for (uint32_t row = 0;; ++row) {
    uint64_t start = map.address;
    bool is_inside = true;
    for (size_t axis = 1; axis < map.rank; ++axis) {
      start += at[axis] * map.strides[axis];
      is_inside &= static_cast<uint64_t>(at[axis]) < map.shape[axis];
    }
    for (uint32_t byte = 0; byte < row_bytes; byte += kChunkBytes) {
      const int64_t column = corner[0] * map.element_bytes + byte;
      const int64_t left =
          is_inside && column >= 0 ? static_cast<int64_t>(map.shape[0]) * map.element_bytes - column : 0;
      transfer.chunks.push_back(
          {row * pitch + byte, start + column, static_cast<uint32_t>(std::clamp<int64_t>(left, 0, kChunkBytes))});
    }
    size_t axis = 1;
    for (; axis < map.rank && (at[axis] += map.steps[axis]) >= corner[axis] + map.box[axis]; ++axis)
      at[axis] = corner[axis];
    if (axis == map.rank) return transfer;
  }
}

using Planner = std::function<Transfer(Warp&, int lane)>;

/// For `[map, {coordinates}]`.
Planner tensor_planner(Decoder& decoder, size_t position, bool loads) {
  const std::string_view rank = decoder.take_any({"1d", "2d", "3d", "4d", "5d"});
  decoder.take("tile");
  decoder.require(!rank.empty() && decoder.operand(position).items.size() == 2);
  const std::vector<Reg> coordinates = decoder.sources(decoder.operand(position).items[1]);
  decoder.require(std::ssize(coordinates) == rank[0] - '0');
  return [=, address = decoder.address(position)](Warp& warp, int lane) {
    const std::optional<TensorMap> map =
        decode_tensor_map(locate(warp, lane, Space::Generic, address.of(warp, lane), kTensorMapBytes, 64).data);
    if (!map || map->rank != coordinates.size()) {
      warp.fail(Fault::Kind::Undefined, fmt::format("this is no tensor map of {} axes", coordinates.size()), lane);
    }
    std::array<int64_t, kMostAxes> corner{};
    size_t bytes = map->element_bytes;
    for (size_t axis = 0; axis < map->rank; ++axis) {
      corner[axis] = static_cast<int32_t>(warp[coordinates[axis]][lane]);
      bytes *= (map->box[axis] + map->steps[axis] - 1) / map->steps[axis];
      if (corner[axis] < 0 && !loads)
        warp.fail(Fault::Kind::OutOfBounds, "a store's box starts before its tensor", lane);
    }
    if (bytes > warp.block.shared.size())
      warp.fail(Fault::Kind::OutOfBounds, "the box is larger than shared memory", lane);
    if (corner[0] * map->element_bytes % kChunkBytes != 0) {
      warp.fail(Fault::Kind::Misaligned,
                fmt::format("a box starts at byte {} of its rows, which is no multiple of 16",
                            corner[0] * map->element_bytes),
                lane);
    }
    return box_of(*map, corner);
  };
}

/// For `[address]`, and the size that is the third operand.
Planner flat_planner(Decoder& decoder, size_t position, const Type& element) {
  return [=, address = decoder.address(position), size = decoder.source(2)](Warp& warp, int lane) {
    const auto bytes = static_cast<uint32_t>(warp[size][lane]);
    if (bytes % kChunkBytes != 0)
      warp.fail(Fault::Kind::Misaligned, fmt::format("{} bytes are no multiple of 16", bytes), lane);
    const uint64_t start = locate(warp, lane, Space::Global, address.of(warp, lane), bytes, kChunkBytes).address;
    Transfer transfer{.element = element};
    for (uint32_t byte = 0; byte < bytes; byte += kChunkBytes)
      transfer.chunks.push_back({byte, start + byte, kChunkBytes});
    return transfer;
  };
}

Place in_shared(Warp& warp, int lane, Space space, uint32_t start, const Transfer& transfer,
                const Transfer::Chunk& chunk) {
  if (chunk.offset == 0) locate(warp, lane, space, start, 1, transfer.alignment);
  return locate(warp, lane, space, swizzled(start + chunk.offset, transfer.swizzle_bytes), kChunkBytes, kChunkBytes);
}

void load_into(Warp& warp, int lane, Space space, uint32_t start, uint32_t signal, const Transfer& transfer) {
  if (start >> kRankShift != signal >> kRankShift)
    warp.fail(Fault::Kind::Undefined, "the mbarrier is in another block than the data", lane);
  Mbarrier& barrier = find_mbarrier(warp, lane, locate(warp, lane, space, signal, 8, 8), true);
  const Access writing = start_signalling_copy(warp, lane, barrier, std::ssize(transfer.chunks) * kChunkBytes);
  Access reading = writing;
  reading.writes = false;
  for (const Transfer::Chunk& chunk : transfer.chunks) {
    std::array<uint32_t, kChunkBytes / 4> words{};
    if (transfer.fills_with_nan) words.fill(~0U);
    if (chunk.bytes_inside > 0) {
      const Place source = locate(warp, lane, Space::Global, chunk.global, chunk.bytes_inside, kChunkBytes);
      note_read(warp, only(lane), source, reading);
      std::memcpy(words.data(), source.data, source.bytes);
    }
    if (transfer.element == kTF32) {
      for (uint32_t& word : words) word = static_cast<uint32_t>(kTF32.encode(kF32.decode(word)));
    }
    write(warp, only(lane), in_shared(warp, lane, space, start, transfer, chunk), writing, words.data());
  }
}

Action load(Decoder& decoder, bool has_map) {
  const Space space = decoder.take("shared::cluster") ? Space::ClusterShared : Space::Shared;
  decoder.require(space == Space::ClusterShared || decoder.take("shared::cta"));
  const Planner plan = has_map ? tensor_planner(decoder, 1, true) : flat_planner(decoder, 1, kU32);
  const size_t next = has_map ? 2 : 3;
  const std::optional<Reg> mask =
      decoder.take("multicast::cluster") ? std::optional(decoder.source(next + 1)) : std::nullopt;
  return [=, to = decoder.address(0), signal = decoder.address(next)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) {
      const Transfer transfer = plan(warp, lane);
      const auto start = static_cast<uint32_t>(to.of(warp, lane)),
                 barrier = static_cast<uint32_t>(signal.of(warp, lane));
      if (!mask) {
        load_into(warp, lane, space, start, barrier, transfer);
        continue;
      }
      for (const int rank : Each{static_cast<uint16_t>(warp[*mask][lane])}) {
        load_into(warp, lane, space, in_block(start, rank), in_block(barrier, rank), transfer);
      }
    }
  };
}

void reduce_chunk(Reduction reduction, const Type& type, const Place& old, std::byte* values) {
  for (size_t byte = 0; byte < old.bytes; byte += type.bytes()) {
    uint64_t a = 0, b = 0;
    std::memcpy(&a, old.data + byte, type.bytes());
    std::memcpy(&b, values + byte, type.bytes());
    const uint64_t result = reduce(reduction, type, a, b);
    std::memcpy(values + byte, &result, type.bytes());
  }
}

Action store(Decoder& decoder, bool has_map, bool reduces) {
  decoder.require(decoder.take("shared::cta") && decoder.take("bulk_group"));
  const std::optional<Reduction> reduction = reduces ? take_reduction(decoder) : std::nullopt;
  decoder.require(reduces == reduction.has_value());
  decoder.take("noftz");
  const Planner plan =
      has_map ? tensor_planner(decoder, 0, false) : flat_planner(decoder, 0, reduces ? decoder.take_type() : kU32);
  return [=, from = decoder.address(1)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) {
      const Transfer transfer = plan(warp, lane);
      const Access reading = warp.access(Access::Kind::Async, false, warp.open(warp.bulk_reads[lane]), lane);
      const Access writing = warp.access(reduces ? Access::Kind::Strong : Access::Kind::Async, true,
                                         warp.open(warp.bulk_writes[lane]), lane);
      warp.block.must_outlive(reading);
      warp.cluster.grid.has_updated_atomically |= reduces;
      for (const Transfer::Chunk& chunk : transfer.chunks) {
        const Place source =
            in_shared(warp, lane, Space::Shared, static_cast<uint32_t>(from.of(warp, lane)), transfer, chunk);
        note_read(warp, only(lane), source, reading);
        if (chunk.bytes_inside == 0) continue;
        const Place place = locate(warp, lane, Space::Global, chunk.global, chunk.bytes_inside, kChunkBytes);
        std::array<std::byte, kChunkBytes> bytes{};
        std::memcpy(bytes.data(), source.data, kChunkBytes);
        if (reduction)
          reduce_chunk(*reduction, transfer.element == kTF32 ? kF32 : transfer.element, place, bytes.data());
        write(warp, only(lane), place, writing, bytes.data());
      }
    }
  };
}

template <bool reduces>
Action copy(Decoder& decoder) {
  decoder.require(decoder.take("global"));
  decoder.ignore_hints();
  const bool has_map = decoder.take("tensor");
  return !reduces && decoder.take("mbarrier::complete_tx::bytes") ? load(decoder, has_map)
                                                                  : store(decoder, has_map, reduces);
}

Action commit(Decoder& /*decoder*/) {
  return [](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) ++warp.bulk_reads[lane].committed, ++warp.bulk_writes[lane].committed;
  };
}

Action wait(Decoder& decoder) {
  return
      [for_writes = !decoder.take("read"), left = static_cast<uint32_t>(decoder.number(0))](Warp& warp, Lanes lanes) {
        for (const int lane : Each{lanes}) {
          warp.await(warp.bulk_reads[lane], left, only(lane));
          if (for_writes) warp.await(warp.bulk_writes[lane], left, only(lane));
        }
      };
}

}  // namespace

const InstructionSet& bulk_copies() {
  static const InstructionSet set = {{"cp.async.bulk", copy<false>},
                                     {"cp.reduce.async.bulk", copy<true>},
                                     {"cp.async.bulk.commit_group", commit},
                                     {"cp.async.bulk.wait_group", wait}};
  return set;
}

}  // namespace tw::emulator
