#include <fmt/core.h>

#include "runner/emulator/machine.h"

namespace tw::emulator {
namespace {

constexpr int kWarpsInGroup = 4;

void check_warpgroups_agree(const Block& block) {
  for (const Warp& warp : block.warps) {
    const size_t first = static_cast<size_t>(warp.index) / kWarpsInGroup * kWarpsInGroup;
    const uint64_t common = first + kWarpsInGroup <= block.warps.size() ? block.warps[first].wgmma_trace : 0;
    if (warp.wgmma_trace == common) continue;
    throw Fault(Fault::Kind::Undefined,
                fmt::format("the warps {} to {} of block {} differ in their wgmmas, descriptors or setmaxnreg", first,
                            first + kWarpsInGroup - 1, block_name(block)));
  }
}

}  // namespace

Block::Block(Cluster& cluster, Extent id, int rank)
    : cluster(cluster),
      id(id),
      rank(rank),
      shared(cluster.grid.program.dynamic_shared_start + cluster.grid.launch.shared_bytes, kPoisonByte),
      live_warps(cluster.warps_in_block) {
  for (int index = 0; index < live_warps; ++index) warps.emplace_back(*this, index);
}

void Block::must_outlive(const Access& access) {
  outlived.insert_or_assign({access.stamp.first, access.stamp.lanes}, access);
  if (live_warps == 0) on_warp_end();
}

void Block::on_warp_end() {
  if (live_warps > 0 && --live_warps > 0) {
    for (NamedBarrier& barrier : barriers) check(barrier);
    return;
  }
  check_warpgroups_agree(*this);
  for (const auto& [agents, access] : outlived) {
    if (at_end.covers(access.stamp)) continue;
    throw Fault(Fault::Kind::EarlyExit, fmt::format("block {} may end while its shared memory is in use\n  at {}",
                                                    block_name(*this), cluster.describe(access)));
  }
}

void Block::check(NamedBarrier& barrier) {
  if (barrier.arrived == 0 || barrier.arrived < barrier.expected.value_or(live_warps * kLanes)) return;
  const auto clock = std::make_shared<const Clock>(std::move(barrier.clock));
  for (Warp* warp : barrier.waiting) {
    warp->knowledge.adopt(warp->live, clock);
    warp->is_parked = false;
  }
  for (const auto& reduction : barrier.reductions) reduction(barrier.votes, barrier.voters);
  barrier = {};
  ++cluster.changes;
}

std::string block_name(const Block& block) {
  const Extent& grid = block.cluster.grid.launch.grid;
  const Extent& id = block.id;
  return grid.y * grid.z == 1 ? std::to_string(id.x) : fmt::format("({}, {}, {})", id.x, id.y, id.z);
}

}  // namespace tw::emulator
