#include "runner/emulator/mbarrier.h"

#include <fmt/core.h>

#include <cstring>

namespace tw::emulator {
namespace {

constexpr int64_t kMostCount = (1 << 20) - 1;
/// What a live mbarrier's bytes hold. As an element of any float type, it is NaN.
constexpr uint64_t kLive = 0x7FFF'7FFF'7FFF'7FFF;

void check_count(const Warp& warp, int lane, std::string_view what, int64_t count, int64_t least) {
  if (count >= least && count <= kMostCount) return;
  warp.fail(Fault::Kind::Undefined, fmt::format("{} is {}, and must be from {} to {}", what, count, least, kMostCount),
            lane);
}

void end_phase_if_complete(Cluster& cluster, Mbarrier& barrier) {
  ++cluster.changes;
  if (barrier.pending > 0 || barrier.bytes_announced != barrier.bytes_landed) return;
  if (barrier.bytes_in_flight > 0) {
    throw Fault(Fault::Kind::ByteCount,
                fmt::format("an mbarrier expects {} bytes, and copies bring it {}\n  at {}", barrier.bytes_announced,
                            barrier.bytes_landed + barrier.bytes_in_flight,
                            cluster.grid.program.describe(barrier.announcer.value_or(barrier.initializer))));
  }
  ++barrier.phase;
  barrier.pending = barrier.expected;
  barrier.bytes_announced = barrier.bytes_landed = 0;
  barrier.announcer.reset();
  barrier.arrivals.raise(barrier.agent, {++barrier.time});
  barrier.finished = barrier.arrivals;
}

void count_arrivals(Cluster& cluster, Mbarrier& barrier, int64_t count, const Access& access) {
  if (barrier.phase_seen != barrier.phase) {
    throw Fault(
        Fault::Kind::MissingBarrier,
        "an mbarrier gets an arrival before any wait has seen its last phase end\n  at " + cluster.describe(access));
  }
  if (count > barrier.pending) {
    const bool lacks_bytes = barrier.pending == 0;
    throw Fault(
        lacks_bytes ? Fault::Kind::ByteCount : Fault::Kind::Undefined,
        fmt::format("an mbarrier of {} arrivals gets more in one phase, which has got {} of its {} bytes\n  at {}",
                    barrier.expected, barrier.bytes_landed, barrier.bytes_announced, cluster.describe(access)));
  }
  barrier.pending -= count;
  end_phase_if_complete(cluster, barrier);
}

Access signal_by(const Warp& warp, int lane) {
  return warp.access(Access::Kind::Strong, true, warp.knowledge.now(only(lane)), lane);
}

}  // namespace

void initialize_mbarrier(Warp& warp, int lane, const Place& place, int64_t arrivals) {
  if (place.block != &warp.block) warp.fail(Fault::Kind::OutOfBounds, "an mbarrier must be in shared memory", lane);
  check_count(warp, lane, "the number of arrivals", arrivals, 1);
  write(warp, only(lane), place, signal_by(warp, lane), &kLive);
  const auto address = static_cast<uint32_t>(place.address);
  const auto [entry, is_new] = warp.cluster.mbarriers.try_emplace(address);
  Mbarrier& barrier = entry->second;
  const uint32_t time = barrier.time + 1;
  barrier = {.address = address,
             .agent = is_new ? warp.cluster.new_agent() : barrier.agent,
             .time = time,
             .initialized_at = time,
             .initializer = warp.running,
             .expected = arrivals,
             .pending = arrivals};
  warp.knowledge.learn(only(lane), barrier.agent, {time});
  warp.initialized.raise(barrier.agent, {time, time});
}

Mbarrier& find_mbarrier(Warp& warp, int lane, const Place& place, bool for_async_proxy) {
  const Grid& grid = warp.cluster.grid;
  const auto found = warp.cluster.mbarriers.find(static_cast<uint32_t>(place.address));
  if (place.block == nullptr || found == warp.cluster.mbarriers.end()) {
    warp.fail(Fault::Kind::MissingBarrier, "an mbarrier is used before it is initialised", lane);
  }
  Mbarrier& barrier = found->second;
  const auto fail = [&](Fault::Kind kind, std::string_view cause) {
    warp.fail(kind, fmt::format("{} {}", cause, grid.program.describe(barrier.initializer)), lane);
  };
  if (std::memcmp(place.data, &kLive, sizeof(kLive)) != 0) {
    fail(Fault::Kind::Overwritten, "other data has replaced the mbarrier from");
  }
  const Stamp initialization{barrier.agent, 1, barrier.initialized_at};
  if (!warp.knowledge.knows(only(lane), initialization)) {
    fail(Fault::Kind::MissingBarrier, "nothing orders a use of an mbarrier after its initialisation at");
  }
  if (for_async_proxy && !grid.options.lenient && !warp.knowledge.knows(only(lane), initialization, kAsyncShared)) {
    fail(Fault::Kind::MissingFence, "no fence shows the async proxy the mbarrier's initialisation at");
  }
  if (place.block != &warp.block && !for_async_proxy) place.block->must_outlive(signal_by(warp, lane));
  return barrier;
}

void announce_bytes(Warp& warp, int lane, Mbarrier& barrier, int64_t bytes) {
  check_count(warp, lane, "the number of bytes", bytes, 0);
  barrier.bytes_announced += bytes;
  barrier.announcer = warp.running;
  end_phase_if_complete(warp.cluster, barrier);
}

void arrive(Warp& warp, int lane, Mbarrier& barrier, int64_t count) {
  check_count(warp, lane, "the number of arrivals", count, 1);
  count_arrivals(warp.cluster, barrier, count, signal_by(warp, lane));
}

Access start_signalling_copy(Warp& warp, int lane, Mbarrier& barrier, int64_t bytes) {
  Cluster& cluster = warp.cluster;
  barrier.bytes_in_flight += bytes;
  cluster.in_flight.emplace_back([&cluster, &barrier, bytes] {
    barrier.bytes_in_flight -= bytes;
    barrier.bytes_landed += bytes;
    end_phase_if_complete(cluster, barrier);
  });
  const Access access = warp.access(Access::Kind::Async, true, {barrier.agent, 1, barrier.time + 1}, lane);
  cluster.blocks[barrier.address >> kRankShift].must_outlive(access);
  return access;
}

void arrive_after_copies(Warp& warp, int lane, Mbarrier& barrier) {
  const Stamp copies = warp.knowledge.close_copies(lane);
  warp.cluster.in_flight.emplace_back(
      [&cluster = warp.cluster, &barrier, copies, lane, access = signal_by(warp, lane)] {
        barrier.arrivals.raise(copies.first + lane, {copies.time});
        count_arrivals(cluster, barrier, 1, access);
      });
}

}  // namespace tw::emulator
