#include <fmt/core.h>

#include "runner/emulator/instructions/sets.h"

namespace tw::emulator {
namespace {

/// Counts the warp in at a named barrier, and returns it.
NamedBarrier& join(Warp& warp, Lanes lanes, Reg number, std::optional<Reg> count) {
  const uint64_t which = kU32.extend(warp[number][first_lane(lanes)]);
  if (which >= warp.block.barriers.size())
    warp.fail(Fault::Kind::Undefined, fmt::format("there is no barrier {}", which));
  NamedBarrier& barrier = warp.block.barriers[which];
  std::optional<int> expected;
  if (count) expected = static_cast<int>(warp[*count][first_lane(lanes)]);
  const int threads = warp.cluster.warps_in_block * kLanes;
  if (expected && (*expected <= 0 || *expected % kLanes != 0)) {
    warp.fail(Fault::Kind::Undefined, fmt::format("a barrier cannot be among {} threads", *expected));
  }
  if (barrier.arrived > 0 && barrier.expected.value_or(threads) != expected.value_or(threads)) {
    warp.fail(Fault::Kind::Undefined,
              fmt::format("this warp takes barrier {} to be among {} threads, and another {}", which,
                          expected.value_or(threads), barrier.expected.value_or(threads)));
  }
  barrier.expected = expected;
  barrier.arrived += kLanes;
  warp.knowledge.release(lanes, barrier.clock);
  warp.cluster.grid.work += warp.cluster.agents / 64;
  return barrier;
}

/// `d`, for the votes of `bar.red`.
uint64_t tally(std::string_view reduction, int votes, int voters) {
  return reduction == "popc" ? votes : (reduction == "and" ? votes == voters : votes > 0) ? 1 : 0;
}

Action named_barrier(Decoder& decoder) {
  decoder.take("cta");
  decoder.take("aligned");
  decoder.gather_warp();
  const std::string_view mode = decoder.take_any({"sync", "arrive", "red"});
  decoder.require(!mode.empty());
  const size_t first = mode == "red" ? 1 : 0;
  const Reg number = decoder.source(first);
  const std::optional<Reg> count =
      decoder.count() > 2 * first + 1 ? std::optional(decoder.source(first + 1)) : std::nullopt;
  std::function<void(Warp&, Lanes, NamedBarrier&)> vote = [](Warp&, Lanes, NamedBarrier&) {};
  if (mode == "red") {
    decoder.take_type();
    vote = [reduction = decoder.take_any({"popc", "and", "or"}), to = decoder.destination(0),
            condition = decoder.condition(decoder.count() - 1)](Warp& warp, Lanes lanes, NamedBarrier& barrier) {
      barrier.votes += std::popcount(condition.among(warp, lanes));
      barrier.voters += std::popcount(lanes);
      barrier.reductions.emplace_back(
          [=, &warp](int votes, int voters) { warp[to].fill(tally(reduction, votes, voters)); });
    };
  }
  return [=, waits = mode != "arrive"](Warp& warp, Lanes lanes) {
    NamedBarrier& barrier = join(warp, lanes, number, count);
    vote(warp, lanes, barrier);
    warp.is_parked = waits;
    if (waits) barrier.waiting.push_back(&warp);
    warp.block.check(barrier);
  };
}

Action warp_barrier(Decoder& decoder) {
  decoder.gather_members(0);
  return [mask = decoder.source(0)](Warp& warp, Lanes lanes) {
    while (lanes != 0) {
      const Lanes members = (static_cast<Lanes>(warp[mask][first_lane(lanes)]) | only(first_lane(lanes))) & lanes;
      const auto clock = std::make_shared<Clock>();
      warp.knowledge.release(members, *clock);
      warp.knowledge.adopt(members, clock);
      lanes &= ~members;
    }
  };
}

Action arrive_in_cluster(Decoder& decoder) {
  if (decoder.take("aligned")) decoder.gather_warp();
  return [is_relaxed = decoder.take_any({"release", "relaxed"}) == "relaxed"](Warp& warp, Lanes lanes) {
    if ((lanes & warp.owes_cluster_wait) != 0) warp.fail(Fault::Kind::Undefined, "a thread arrives twice with no wait");
    warp.release(lanes, is_relaxed, warp.cluster.barrier_arrivals);
    warp.cluster.barrier_arrivals.join(warp.released_inits);
    warp.in_cluster_barrier |= lanes;
    warp.owes_cluster_wait |= lanes;
    warp.cluster.check_barrier();
  };
}

Action wait_in_cluster(Decoder& decoder) {
  if (decoder.take("aligned")) decoder.gather_warp();
  decoder.take("acquire");
  return [](Warp& warp, Lanes lanes) {
    warp.stalls = (lanes & (warp.in_cluster_barrier | ~warp.owes_cluster_wait)) != 0;
    if (warp.stalls) return;
    warp.owes_cluster_wait &= ~lanes;
    warp.knowledge.acquire(lanes, warp.cluster.barrier_finished);
  };
}

Action fence(Decoder& decoder) {
  decoder.take_any({"sc", "acq_rel", "acquire", "release"});
  decoder.take_any({"cta", "cluster", "gpu", "gl", "sys"});
  return [](Warp& warp, Lanes lanes) {
    warp.after_fence.join(warp.cluster.through_memory);
    warp.knowledge.acquire(lanes, warp.after_fence);
    warp.knowledge.release(lanes, warp.before_fence);
  };
}

Action fence_proxy(Decoder& decoder) {
  return [space = decoder.take_space()](Warp& warp, Lanes lanes) {
    if (space != Space::Global) warp.knowledge.fence_proxy(lanes, kAsyncShared);
    if (space < Space::Shared) warp.knowledge.fence_proxy(lanes, kAsyncGlobal);
  };
}

Action fence_initializations(Decoder& /*decoder*/) {
  return [](Warp& warp, Lanes lanes) {
    warp.released_inits = warp.initialized;
    warp.knowledge.acquire(lanes, warp.initialized);
  };
}

}  // namespace

const InstructionSet& barriers() {
  static const InstructionSet set = {{"bar", named_barrier},
                                     {"barrier", named_barrier},
                                     {"bar.warp.sync", warp_barrier},
                                     {"barrier.cluster.arrive", arrive_in_cluster},
                                     {"barrier.cluster.wait", wait_in_cluster},
                                     {"membar", fence},
                                     {"fence", fence},
                                     {"fence.proxy.async", fence_proxy},
                                     {"fence.mbarrier_init.release.cluster", fence_initializations}};
  return set;
}

}  // namespace tw::emulator
