#include "runner/emulator/instructions/reduction.h"
#include "runner/emulator/instructions/sets.h"

// The instructions that pass values among the lanes of a warp. None of them orders memory.
namespace tw::emulator {
namespace {

/// Those that run together with the lane, by the instruction's mask.
Lanes members_of(Warp& warp, int lane, Reg mask) {
  const auto members = static_cast<Lanes>(warp[mask][lane]);
  if ((members & only(lane)) == 0) warp.fail(Fault::Kind::Undefined, "a lane is not in its own mask of members", lane);
  return members & warp.live;
}

/// The lane to read, or nothing if it is out of range.
std::optional<int> source_lane(char mode, int lane, uint64_t b, uint64_t c) {
  const int distance = static_cast<int>(b % kLanes);
  const int segment = static_cast<int>(c >> 8 & 31);
  const int first = lane & segment;
  const int limit = first | (static_cast<int>(c % kLanes) & ~segment);
  if (mode == 'u') return lane - distance >= limit ? std::optional(lane - distance) : std::nullopt;
  const int source = mode == 'd' ? lane + distance : mode == 'b' ? lane ^ distance : first | (distance & ~segment);
  return source <= limit ? std::optional(source) : std::nullopt;
}

Action shuffle(Decoder& decoder) {
  const std::string_view mode = decoder.take_any({"up", "down", "bfly", "idx"});
  decoder.require(!mode.empty() && decoder.take("b32"));
  decoder.gather_members(4);
  return [mode = mode[0], to = decoder.destination_pair(0), a = decoder.source(1), b = decoder.source(2),
          c = decoder.source(3), mask = decoder.source(4)](Warp& warp, Lanes lanes) {
    const Row values = warp[a];
    for (const int lane : Each{lanes}) {
      const std::optional<int> source = source_lane(mode, lane, warp[b][lane], warp[c][lane]);
      const int from = source.value_or(lane);
      warp[to.first][lane] = (members_of(warp, lane, mask) & only(from)) != 0 ? values[from] : kPoison;
      warp[to.second][lane] = source ? 1 : 0;
    }
  };
}

Action vote(Decoder& decoder) {
  const std::string_view mode = decoder.take_any({"all", "any", "uni", "ballot"});
  decoder.require(!mode.empty());
  decoder.take_type();
  decoder.gather_members(2);
  return [mode, to = decoder.destination(0), condition = decoder.condition(1), mask = decoder.source(2)](Warp& warp,
                                                                                                         Lanes lanes) {
    const Lanes in_favour = condition.among(warp, lanes);
    for (const int lane : Each{lanes}) {
      const Lanes members = members_of(warp, lane, mask);
      const Lanes votes = in_favour & members;
      const bool holds = mode == "any" ? votes != 0 : votes == members || (mode == "uni" && votes == 0);
      warp[to][lane] = mode == "ballot" ? votes : holds ? 1 : 0;
    }
  };
}

Action elect(Decoder& decoder) {
  decoder.gather_members(1);
  return [to = decoder.destination_pair(0), mask = decoder.source(1)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) {
      const int leader = first_lane(members_of(warp, lane, mask));
      warp[to.first][lane] = leader;
      warp[to.second][lane] = lane == leader ? 1 : 0;
    }
  };
}

Action reduce_in_warp(Decoder& decoder) {
  const std::optional<Reduction> reduction = take_reduction(decoder);
  decoder.require(reduction.has_value());
  decoder.gather_members(2);
  return [=, type = decoder.take_type(), to = decoder.destination(0), from = decoder.source(1),
          mask = decoder.source(2)](Warp& warp, Lanes lanes) {
    const Row values = warp[from];
    for (const int lane : Each{lanes}) {
      uint64_t total = values[lane];
      for (const int other : Each{members_of(warp, lane, mask) & ~only(lane)})
        total = reduce(*reduction, type, total, values[other]);
      warp[to][lane] = total;
    }
  };
}

Action active_lanes(Decoder& decoder) {
  return [to = decoder.destination(0)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) warp[to][lane] = lanes;
  };
}

}  // namespace

const InstructionSet& shuffles() {
  static const InstructionSet set = {{"shfl.sync", shuffle},
                                     {"vote.sync", vote},
                                     {"elect.sync", elect},
                                     {"redux.sync", reduce_in_warp},
                                     {"activemask.b32", active_lanes}};
  return set;
}

}  // namespace tw::emulator
