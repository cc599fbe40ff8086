#include "runner/emulator/instructions/sets.h"
#include "runner/emulator/mbarrier.h"

namespace tw::emulator {
namespace {

/// The mbarrier that an instruction names.
struct Target {
  Target(Decoder& decoder, size_t position)
      : space(decoder.take_space()),
        address(decoder.address(position)),
        is_relaxed(decoder.take_any({"release", "acquire", "relaxed"}) == "relaxed") {
    decoder.take_any({"cta", "cluster"});
    decoder.require(decoder.take("b64"));
  }

  Place place(Warp& warp, int lane) const { return locate(warp, lane, space, address.of(warp, lane), 8, 8); }
  Mbarrier& of(Warp& warp, int lane) const { return find_mbarrier(warp, lane, place(warp, lane)); }

  Space space;
  Address address;
  bool is_relaxed;
};

int64_t count_in(Warp& warp, Reg reg, int lane) { return static_cast<uint32_t>(warp[reg][lane]); }

Action initialize(Decoder& decoder) {
  return [target = Target(decoder, 0), count = decoder.source(1)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes})
      initialize_mbarrier(warp, lane, target.place(warp, lane), count_in(warp, count, lane));
  };
}

Action invalidate(Decoder& decoder) {
  return [target = Target(decoder, 0)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) {
      const Access access = warp.access(Access::Kind::Strong, true, warp.knowledge.now(only(lane)), lane);
      write(warp, only(lane), target.place(warp, lane), access, &kPoison);
    }
  };
}

Action expect_bytes(Decoder& decoder) {
  return [target = Target(decoder, 0), bytes = decoder.source(1)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) announce_bytes(warp, lane, target.of(warp, lane), count_in(warp, bytes, lane));
  };
}

Action arrive_at(Decoder& decoder) {
  const Target target(decoder, 1);
  decoder.take("noComplete");
  const bool announces = decoder.take("expect_tx");
  const Reg count = announces || decoder.count() > 2 ? decoder.source(2) : decoder.rows.constant(1);
  return [=, state = decoder.destination(0)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) {
      Mbarrier& barrier = target.of(warp, lane);
      const int64_t number = count_in(warp, count, lane);
      warp[state][lane] = barrier.phase;
      if (announces) announce_bytes(warp, lane, barrier, number);
      warp.release(only(lane), target.is_relaxed, barrier.arrivals);
      arrive(warp, lane, barrier, announces ? 1 : number);
    }
  };
}

Action arrive_after_own_copies(Decoder& decoder) {
  return [target = Target(decoder, 0), adds = !decoder.take("noinc")](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) {
      Mbarrier& barrier = target.of(warp, lane);
      if (adds) ++barrier.pending;
      arrive_after_copies(warp, lane, barrier);
    }
  };
}

/// A warp may be slow, so even a test waits, until nothing else can happen.
Action wait_for_phase(Decoder& decoder) {
  const Target target(decoder, 1);
  return [=, by_parity = decoder.take("parity"), to = decoder.destination(0), awaited = decoder.source(2)](
             Warp& warp, Lanes lanes) {
    const auto has_ended = [&](const Mbarrier& barrier, int lane) {
      const auto phase = static_cast<int64_t>(warp[awaited][lane]);
      return by_parity ? (barrier.phase ^ phase) % 2 != 0 : barrier.phase != phase;
    };
    std::array<Mbarrier*, kLanes> barriers{};
    const bool gives_up = std::exchange(warp.may_give_up, false);
    for (const int lane : Each{lanes}) {
      warp.awaited = barriers[lane] = &target.of(warp, lane);
      warp.stalls = !has_ended(*barriers[lane], lane) && !gives_up;
      if (warp.stalls) return;
    }
    warp.awaited = nullptr;
    while (lanes != 0) {
      Mbarrier* barrier = barriers[first_lane(lanes)];
      Lanes passing = 0;
      for (const int lane : Each{lanes}) {
        if (barriers[lane] != barrier) continue;
        lanes &= ~only(lane);
        warp[to][lane] = has_ended(*barrier, lane) ? 1 : 0;
        passing |= static_cast<Lanes>(warp[to][lane]) << lane;
      }
      if (passing == 0) continue;
      barrier->phase_seen = barrier->phase;
      target.is_relaxed ? warp.after_fence.join(barrier->finished) : warp.knowledge.acquire(passing, barrier->finished);
    }
    warp.cluster.grid.work += warp.cluster.agents / 64;
  };
}

}  // namespace

const InstructionSet& mbarriers() {
  static const InstructionSet set = {{"mbarrier.init", initialize},
                                     {"mbarrier.inval", invalidate},
                                     {"mbarrier.expect_tx", expect_bytes},
                                     {"mbarrier.arrive", arrive_at},
                                     {"cp.async.mbarrier.arrive", arrive_after_own_copies},
                                     {"mbarrier.try_wait", wait_for_phase},
                                     {"mbarrier.test_wait", wait_for_phase}};
  return set;
}

}  // namespace tw::emulator
