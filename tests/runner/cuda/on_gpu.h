#pragma once

#include <algorithm>
#include <cmath>

#include "tests/runner/cuda/stand_in.h"
#include "tests/runner/hand_written.h"
#include "tests/runner/stand_in/gpu.h"
#include "tests/support/catch.h"

namespace tw::test {

inline constexpr double kColdKernelMicroseconds = kBlocks * stand_in::kBlockNanoseconds / 1e3;

inline runner::DeviceOptions with_cache(std::optional<runner::Cache> cache) {
  runner::DeviceOptions options = with_test_worker();
  options.cache = cache;
  return options;
}

/// The hand-written problem on a stand-in GPU.
struct OnGpu : StandIn {
  explicit OnGpu(const std::string& name = "cuda", std::optional<runner::Cache> cache = {})
      : device(runner::open_device(name, with_cache(cache))) {}

  std::unique_ptr<runner::Device> device;
  runner::Problem problem = hand_written_problem();
  HandWrittenKernels kernels{device->info().target, problem};
  runner::Bench bench{*device, problem};
};

inline void check_samples(const runner::Outcome& outcome, double expected_us) {
  INFO(outcome.message);
  REQUIRE(outcome.samples_us.size() >= 5);
  CHECK(std::abs(std::ranges::min(outcome.samples_us) - expected_us) < 0.01);
  CHECK(std::abs(std::ranges::max(outcome.samples_us) - expected_us) < 0.01);
}

}  // namespace tw::test
