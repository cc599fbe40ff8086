#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "runner/outcome.h"

namespace tw::runner {

/// Reads a GPU's conditions through NVML, and sets nothing. What NVML cannot tell is left out, which is all of it where
/// there is no NVML. This process must have a context on the GPU.
class GpuMonitor {
 public:
  /// `uuid` is as in DeviceInfo::id.
  explicit GpuMonitor(const std::string& uuid);
  ~GpuMonitor();

  /// Comes just before a batch of samples.
  void begin();

  /// Comes just after it. It counts as slowed, or as capped, if the GPU was so at either end.
  Readings end();

 private:
  struct Nvml;

  std::unique_ptr<Nvml> nvml_;
  uint64_t reasons_at_start_ = 0;
  std::optional<unsigned> other_processes_;
  std::chrono::steady_clock::time_point next_census_;
};

}  // namespace tw::runner
