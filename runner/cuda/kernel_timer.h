#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runner/cuda/activity_trace.h"
#include "runner/cuda/stream_gate.h"
#include "runner/device.h"
#include "runner/launch/cuda/resources.h"

namespace tw::runner {

/// Something to time. Both functions only queue work, on the timer's stream.
struct Workload {
  std::function<void()> launch;
  std::vector<std::string> kernels;  ///< The name of each kernel that `launch` starts.
  std::function<void()> restore;     ///< Comes before each sample and is not timed. May be empty.
};

/// Times GPU work. A sample is the sum of its kernels' times in CUPTI's records; where another profiler holds CUPTI, it
/// is the time between two events. Methods throw launch::Failure for the driver's errors, and Error for CUPTI's.
class KernelTimer {
 public:
  KernelTimer(const launch::Context& context, const launch::Stream& stream, Cache cache = Cache::Cold);

  static std::string method(bool has_cupti, Cache cache = Cache::Cold);
  std::string method() const { return method(trace_ != nullptr, flush_ ? Cache::Cold : Cache::Warm); }

  /// Calls `launch` once to learn its Workload::kernels, for a library's work.
  std::vector<std::string> kernels_of(const std::function<void()>& launch);

  std::vector<double> samples_us(const Workload& workload, int count);

 private:
  void prepare(const Workload& workload) const;
  std::optional<std::vector<KernelRecord>> record(const std::function<void()>& queue);
  std::optional<std::vector<double>> try_with_cupti(const Workload& workload, int count);
  std::vector<double> with_events(const Workload& workload, int count);

  const launch::Driver& driver_;
  const launch::Stream& stream_;
  std::optional<launch::DeviceMemory> flush_;
  std::unique_ptr<ActivityTrace> trace_;
  std::optional<StreamGate> gate_;  ///< Only for events.
};

}  // namespace tw::runner
