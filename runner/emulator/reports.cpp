#include <fmt/format.h>
#include <fmt/ranges.h>

#include "runner/emulator/machine.h"

// The words for races and deadlocks.
namespace tw::emulator {
namespace {

std::string_view verb(const Access& access) { return access.writes ? "write" : "read"; }

std::string describe_state(const Mbarrier& barrier, const Program& program) {
  std::string text = fmt::format(", in phase {} of an mbarrier that lacks {} of {} arrivals", barrier.phase,
                                 barrier.pending, barrier.expected);
  if (barrier.bytes_announced == barrier.bytes_landed) return text;
  text += fmt::format(" and has got {} bytes, where it expects {}", barrier.bytes_landed, barrier.bytes_announced);
  return barrier.announcer ? text + " from " + program.describe(*barrier.announcer) : text;
}

std::string describe_wait(const Warp& warp, const Program& program) {
  if (warp.is_parked) return program.describe(warp.running);
  std::vector<std::string> places;
  places.reserve(warp.strands.size());
  for (const Strand& strand : warp.strands) places.push_back(program.describe(strand.next));
  std::string text = fmt::format("{}", fmt::join(places, " and "));
  if (warp.awaited != nullptr) text += describe_state(*warp.awaited, program);
  if (warp.lacks_registers) {
    text += fmt::format(", for more registers than its {} and those that others have given up", warp.register_count);
  }
  return text;
}

}  // namespace

std::string Cluster::describe(const Access& access) const {
  const int threads = warps_in_block * kLanes;
  return fmt::format("{}, in thread {} of block {}", grid.program.describe(access.instruction), access.thread % threads,
                     block_name(blocks[access.thread / threads]));
}

void Cluster::fail_by_race(const Race& race, const Access& later, const std::string& memory) const {
  const Access& earlier = race.earlier;
  Fault::Kind kind = Fault::Kind::MissingBarrier;
  std::string cause =
      fmt::format("nothing orders a {} of {} after another thread's {}", verb(later), memory, verb(earlier));
  if (later.is_noncoherent) {
    kind = Fault::Kind::Undefined;
    cause = fmt::format("a non-coherent read of {} follows a write in the same launch", memory);
  } else if (race.is_ordered) {
    kind = Fault::Kind::MissingFence;
    cause = fmt::format("no fence.proxy.async stands between a {} of {} and a {} by the async proxy", verb(earlier),
                        memory, verb(later));
  } else if (earlier.is_asynchronous()) {
    kind = later.writes ? Fault::Kind::Overwritten : Fault::Kind::EarlyRead;
    cause =
        fmt::format("a {} of {} does not wait for the end of an asynchronous {}", verb(later), memory, verb(earlier));
  }
  throw Fault(kind, fmt::format("{}\n  the {} is at {}\n  the earlier {} is at {}", cause, verb(later), describe(later),
                                verb(earlier), describe(earlier)));
}

void Cluster::fail_by_deadlock() const {
  Fault::Kind kind = Fault::Kind::Deadlock;
  std::string text = "no warp can go on";
  for (const Block& block : blocks) {
    std::map<std::string, std::vector<int>> waiting;
    for (const Warp& warp : block.warps) {
      if (warp.live == 0) continue;
      waiting[describe_wait(warp, grid.program)].push_back(warp.index);
      if (warp.lacks_registers) kind = Fault::Kind::RegisterBudget;
      const Mbarrier* barrier = warp.awaited;
      if (barrier != nullptr && barrier->pending == 0 && kind == Fault::Kind::Deadlock) kind = Fault::Kind::ByteCount;
    }
    for (const auto& [place, warps] : waiting) {
      text += fmt::format("\n  warp {} of block {}: at {}", fmt::join(warps, ", "), block_name(block), place);
    }
  }
  throw Fault(kind, text);
}

}  // namespace tw::emulator
