#include <algorithm>

#include "runner/emulator/machine.h"

namespace tw::emulator {
namespace {

/// A copy ends only when no warp can run, or after this many rounds, since a warp may be spinning on a flag.
constexpr uint64_t kMostRoundsInFlight = 1024;
constexpr int64_t kWorkBetweenPolls = 100'000;

/// Unlike std::shuffle, it is the same with every standard library.
void shuffle(std::vector<Warp*>& warps, std::mt19937_64& random) {
  for (size_t left = warps.size(); left > 1; --left) std::swap(warps[left - 1], warps[random() % left]);
}

}  // namespace

Cluster::Cluster(Grid& grid, Extent id)
    : grid(grid),
      id(id),
      warps_in_block(static_cast<int>((grid.launch.block.count() + kLanes - 1) / kLanes)),
      agents(grid.cluster.count() * warps_in_block * kAgentsInWarp) {
  const Extent& size = grid.cluster;
  for (int rank = 0; rank < size.count(); ++rank) {
    const Extent own = position(rank, size);
    blocks.emplace_back(*this, Extent{id.x * size.x + own.x, id.y * size.y + own.y, id.z * size.z + own.z}, rank);
  }
}

void Cluster::run() {
  std::vector<Warp*> warps;
  for (Block& block : blocks) {
    for (Warp& warp : block.warps) warps.push_back(&warp);
  }
  int64_t next_poll = 0;
  for (uint64_t round = 1; !warps.empty(); ++round) {
    if (grid.options.poll && grid.work >= next_poll) {
      grid.options.poll();
      next_poll = grid.work + kWorkBetweenPolls;
    }
    shuffle(warps, grid.random);
    bool has_run = false;
    for (Warp* warp : warps) has_run |= warp->run(1 << grid.random() % 13);
    std::erase_if(warps, [](const Warp* warp) { return warp->live == 0; });

    if (!in_flight.empty() && (!has_run || round % kMostRoundsInFlight == 0)) {
      std::swap(in_flight.back(), in_flight[grid.random() % in_flight.size()]);
      in_flight.back()();
      in_flight.pop_back();
      ++changes;
    } else if (!has_run && !let_waits_time_out()) {
      fail_by_deadlock();
    }
  }
}

/// A try_wait may fail, and its thread may then do something else than try again.
bool Cluster::let_waits_time_out() {
  if (changes_at_timeout_ == changes) return false;
  changes_at_timeout_ = changes;
  for (Block& block : blocks) {
    for (Warp& warp : block.warps) warp.may_give_up = warp.awaited != nullptr;
  }
  return true;
}

void Cluster::check_barrier() {
  bool has_arrivals = false;
  for (const Block& block : blocks) {
    for (const Warp& warp : block.warps) {
      if ((warp.live & ~warp.in_cluster_barrier) != 0) return;
      has_arrivals |= warp.in_cluster_barrier != 0;
    }
  }
  if (!has_arrivals) return;
  barrier_finished = barrier_arrivals;
  for (Block& block : blocks) {
    for (Warp& warp : block.warps) warp.in_cluster_barrier = 0;
  }
  ++changes;
}

}  // namespace tw::emulator
