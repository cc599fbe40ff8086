#pragma once

#include <optional>
#include <vector>

#include "tuner/plan.h"
#include "tuner/workload.h"

// What the compiler knows of a config, as numbers for the search's model.
namespace tw::tuner {

/// Base-2 logarithms, in this order.
enum Feature : uint8_t {
  kOperations,         ///< Of all launches, padding included: so it differs among configs by their waste.
  kBytesPerOperation,  ///< From and to tensors.
  kWaves,              ///< The blocks of the busiest launch, over those that the device runs at once.
  kWaveFill,           ///< The share of those places that is taken, over all waves.
  kBlockBytes,         ///< A GPU's shared memory; a CPU's working set.
  kOccupancy,          ///< A GPU's share of resident warps; the share of a CPU's working set that its L2 cache holds.
  kPressure,  ///< A GPU thread's registers; how many times a CPU's largest tile fills the L1 cache, at least 1.
  kFeatureCount,
};

/// In bytes, for one core of this machine.
int64_t l1_cache_bytes();
int64_t l2_cache_bytes();

std::vector<double> features_of(const Workload& workload, const Target& target);

/// Traces the config and runs no pass. Nothing if the kernel cannot be read with it, as when its own assert refuses it.
/// May be called from many threads.
std::optional<std::vector<double>> features_of(const Plan& plan, const Target& target, const Arguments& config);

}  // namespace tw::tuner
