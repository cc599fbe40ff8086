#include "runner/occupancy.h"

#include <cuda_occupancy.h>

#include <array>
#include <random>

#include "tests/support/catch.h"

namespace tw::runner {
namespace {

TEST_CASE("Occupancy is what the toolkit's own calculator gives") {
  // The capability, and an SM's threads and KiB of shared memory.
  using Chip = std::array<int, 3>;
  const auto [capability, sm_threads, sm_kib] =
      GENERATE(Chip{80, 2048, 164}, Chip{86, 1536, 100}, Chip{89, 1536, 100}, Chip{90, 2048, 228}, Chip{100, 2048, 228},
               Chip{120, 1536, 100});
  cudaOccDeviceProp chip;
  chip.computeMajor = capability / 10;
  chip.computeMinor = capability % 10;
  chip.maxThreadsPerBlock = 1024;
  chip.maxThreadsPerMultiprocessor = sm_threads;
  chip.regsPerBlock = chip.regsPerMultiprocessor = 65536;
  chip.warpSize = 32;
  chip.sharedMemPerBlock = size_t{48} << 10;
  chip.sharedMemPerMultiprocessor = static_cast<size_t>(sm_kib) << 10;
  chip.reservedSharedMemPerBlock = 1024;
  chip.sharedMemPerBlockOptin = chip.sharedMemPerMultiprocessor - 1024;
  chip.numSms = 1;

  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const auto threads = static_cast<int>(1 + random() % (1024 >> random() % 5));
    const auto bytes = static_cast<int64_t>(random() % (chip.sharedMemPerBlockOptin >> random() % 8));
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.numRegs = static_cast<int>(1 + random() % 255);
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = bytes;
    const cudaOccDeviceState state;
    cudaOccResult expected{};
    CAPTURE(capability, threads, bytes, kernel.numRegs);
    REQUIRE(cudaOccMaxActiveBlocksPerMultiprocessor(&expected, &chip, &kernel, &state, threads, bytes) == 0);
    const Occupancy occupancy = occupancy_of(cuda_target(capability), threads, kernel.numRegs, bytes);
    REQUIRE(occupancy.blocks == expected.activeBlocksPerMultiprocessor);
    const int warps = (threads + 31) / 32;
    REQUIRE(occupancy.share == occupancy.blocks * warps * 32.0 / sm_threads);
  }
}

}  // namespace
}  // namespace tw::runner
