#include "tuner/features.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <exception>

#include "runner/occupancy.h"

namespace tw::tuner {
namespace {

/// What a thread needs beside its fragments, for operands and addresses.
constexpr double kWorkingRegisters = 32;

int64_t cache_bytes(int name, int64_t usual) {
  const int64_t reported = sysconf(name);
  return reported > 0 ? reported : usual;
}

/// Sets the features of one block on a GPU, and returns how many blocks an SM holds.
double describe_gpu_block(const LaunchWorkload& launch, const Target& target, std::vector<double>& features) {
  const double threads = std::max(launch.most(Measure::Threads), 1.0);
  const double registers = launch.sum(Measure::FragmentBytes) / 4 / threads + kWorkingRegisters;
  const double bytes = launch.sum(Measure::SharedBytes) + launch.sum(Measure::RingBytes);
  // Both sums leave out what buffers share, so a config that seems too large may still run one block.
  const runner::Occupancy occupancy = runner::occupancy_of(
      target, std::llround(threads),
      std::llround(std::min({registers, 1.0 * target.registers_per_thread, target.registers_per_block / threads})),
      std::llround(std::min(bytes, static_cast<double>(target.max_shared_bytes))));
  features[kBlockBytes] = std::max(bytes, 1024.0);
  features[kOccupancy] = std::max(occupancy.share, threads / 2048);
  features[kPressure] = registers;
  return std::max(occupancy.blocks, 1);
}

void describe_cpu_block(const LaunchWorkload& launch, std::vector<double>& features) {
  const double bytes = std::max(launch.sum(Measure::SharedBytes) + launch.sum(Measure::FragmentBytes), 1024.0);
  const double largest = std::max(launch.most(Measure::SharedBytes), launch.most(Measure::FragmentBytes));
  features[kBlockBytes] = bytes;
  features[kOccupancy] = std::min(static_cast<double>(l2_cache_bytes()) / bytes, 1.0);
  features[kPressure] = std::max(largest / static_cast<double>(l1_cache_bytes()), 1.0);
}

}  // namespace

int64_t l1_cache_bytes() { return cache_bytes(_SC_LEVEL1_DCACHE_SIZE, 32 << 10); }
int64_t l2_cache_bytes() { return cache_bytes(_SC_LEVEL2_CACHE_SIZE, 1 << 20); }

std::vector<double> features_of(const Workload& workload, const Target& target) {
  std::vector<double> features(kFeatureCount, 0);
  if (workload.empty()) return features;
  double operations = 1;
  double traffic = 1;
  for (const LaunchWorkload& launch : workload) {
    operations += launch.blocks() * launch.sum(Measure::Operations);
    traffic += launch.blocks() * launch.sum(Measure::TrafficBytes);
  }
  const LaunchWorkload& busiest = workload[busiest_launch(workload)];
  double at_once = target.processors;
  if (target.is_cuda()) {
    at_once *= describe_gpu_block(busiest, target, features);
  } else {
    describe_cpu_block(busiest, features);
  }
  const double waves = std::max(busiest.blocks(), 1.0) / at_once;
  features[kOperations] = std::max(operations, 1.0);
  features[kBytesPerOperation] = std::max(traffic, 1.0) / features[kOperations];
  features[kWaves] = waves;
  features[kWaveFill] = waves / std::ceil(waves);
  for (double& feature : features) feature = std::log2(feature);
  return features;
}

std::optional<std::vector<double>> features_of(const Plan& plan, const Target& target, const Arguments& config) {
  try {
    return features_of(workload_of(trace(plan.kernel, plan.arguments(config), target).module, target), target);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace tw::tuner
