#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tw::runner {

/// One run of a kernel, by the GPU's own clock.
struct KernelRecord {
  std::string name;
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
};

/// CUPTI's activity records of the kernels that this process launches. Methods throw Error.
class ActivityTrace {
 public:
  /// Null if another profiler, or another of these, holds CUPTI.
  static std::unique_ptr<ActivityTrace> subscribe();
  ~ActivityTrace();

  /// Records every launch from now on.
  void enable();

  /// The records since the last call, by start time; nothing if CUPTI lost or failed to time one.
  /// The caller has waited for those kernels to end.
  std::optional<std::vector<KernelRecord>> take();

 private:
  struct Cupti;
  explicit ActivityTrace(std::unique_ptr<Cupti> cupti);

  std::unique_ptr<Cupti> cupti_;
  bool enabled_ = false;
};

}  // namespace tw::runner
