#include "runner/emulator/launch_rules.h"

#include <fmt/core.h>

#include <algorithm>

// The limits are from the CUDA C++ Programming Guide, "Technical Specifications per Compute Capability".
namespace tw::emulator {
namespace {

constexpr int64_t kMostThreads = 1024;
constexpr int64_t kRegistersInBlock = 65536;
constexpr int64_t kLargestCluster = 8;
constexpr size_t kMostParamBytes = 32764;

int64_t most_shared_bytes(int capability) {
  const bool is_large = capability == 90 || capability / 10 == 10 || capability == 110;
  return int64_t{1024} * (is_large ? 227 : capability == 80 || capability == 87 ? 163 : 99);
}

std::string text(const Extent& extent) { return fmt::format("{} x {} x {}", extent.x, extent.y, extent.z); }

void require_of_launch(bool holds, const std::string& cause) {
  if (!holds) throw Fault(Fault::Kind::RefusedLaunch, cause);
}

void require_within(std::string_view what, const Extent& extent, const Extent& most) {
  require_of_launch(
      std::min({extent.x, extent.y, extent.z}) >= 1 && extent.x <= most.x && extent.y <= most.y && extent.z <= most.z,
      fmt::format("the {} is {}, and must be from 1 x 1 x 1 to {}", what, text(extent), text(most)));
}

/// Registers are handed out to warps in fours, and 8 at a time.
int64_t registers_that_fit(int64_t threads) { return kRegistersInBlock / ((threads + 127) / 128 * 128) / 8 * 8; }

void check_block(const Kernel& kernel, const Launch& launch) {
  require_within("block", launch.block, {kMostThreads, kMostThreads, 64});
  const int64_t most = std::min(kMostThreads, kernel.most_threads ? kernel.most_threads->count() : kMostThreads);
  require_of_launch(launch.block.count() <= most,
                    fmt::format("a block has {} threads, and may have {}", launch.block.count(), most));
  const Extent required = kernel.required_threads.value_or(launch.block);
  require_of_launch(launch.block == required,
                    fmt::format("the block is {}, and must be {}", text(launch.block), text(required)));
  require_of_launch(
      launch.registers <= registers_that_fit(launch.block.count()),
      fmt::format("a block has no room for {} threads of {} registers", launch.block.count(), launch.registers));
}

Extent cluster_of(const Program& program, const Kernel& kernel, const Launch& launch) {
  const Extent cluster = kernel.cluster.value_or(launch.cluster.value_or(Extent{}));
  require_of_launch(launch.cluster.value_or(cluster) == cluster, "the kernel needs clusters of " + text(cluster));
  const int64_t most = program.capability >= 90 ? kLargestCluster : 1;
  require_within("cluster", cluster, {most, most, most});
  require_of_launch(cluster.count() <= most,
                    fmt::format("a cluster has {} blocks, and may have {}", cluster.count(), most));
  require_of_launch(
      launch.grid.x % cluster.x == 0 && launch.grid.y % cluster.y == 0 && launch.grid.z % cluster.z == 0,
      fmt::format("the grid of {} is not made of whole clusters of {}", text(launch.grid), text(cluster)));
  return cluster;
}

void check_params(const Kernel& kernel, const Launch& launch) {
  require_of_launch(
      launch.params.size() == kernel.params.size(),
      fmt::format("the kernel takes {} parameters, and gets {}", kernel.params.size(), launch.params.size()));
  for (size_t n = 0; n < kernel.params.size(); ++n) {
    const Slot& slot = kernel.params[n];
    require_of_launch(launch.params[n].size() == slot.bytes,
                      fmt::format("parameter {} has {} bytes, and gets {}", n, slot.bytes, launch.params[n].size()));
    require_of_launch(slot.offset + slot.bytes <= kMostParamBytes,
                      fmt::format("the parameters have over {} bytes", kMostParamBytes));
  }
}

}  // namespace

Settled settle(const Program& program, const Launch& launch) {
  const auto found = program.kernels.find(launch.kernel);
  require_of_launch(found != program.kernels.end(), fmt::format("there is no kernel '{}'", launch.kernel));
  const Kernel& kernel = found->second;
  require_within("grid", launch.grid, {INT32_MAX, 65535, 65535});
  check_block(kernel, launch);
  check_params(kernel, launch);
  const int64_t room = most_shared_bytes(program.capability) - static_cast<int64_t>(program.static_shared_bytes);
  require_of_launch(
      launch.shared_bytes >= 0 && launch.shared_bytes <= room,
      fmt::format("a block asks for {} bytes of shared memory, and may have {}", launch.shared_bytes, room));

  const int64_t threads = kernel.most_threads.value_or(launch.block).count();
  // ptxas starts a thread with no more registers than it will ever ask for.
  const auto allowed =
      std::min<int64_t>({kernel.most_registers, kernel.largest_increase.value_or(kernel.most_registers),
                         registers_that_fit(threads * kernel.least_blocks)});
  const int registers = launch.registers > 0 ? launch.registers : static_cast<int>(allowed);
  return {kernel, cluster_of(program, kernel, launch), (registers + 7) / 8 * 8};
}

}  // namespace tw::emulator
