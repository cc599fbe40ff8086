#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "runner/cuda/cupti_profiling.h"
#include "runner/launch/cuda/resources.h"
#include "runner/outcome.h"

namespace tw::runner {

struct Counter {
  const char* name;    ///< Ours, in Outcome::counters.
  const char* metric;  ///< CUPTI's.
};

std::span<const Counter> all_counters();

/// Which of the counters a chip has, and how to collect them. It needs no GPU. Methods throw Error.
class MetricPlan {
 public:
  /// `chip` is such as "GH100". `availability` is CUPTI's image of what one GPU allows, or empty.
  MetricPlan(const CuptiProfiling& cupti, const std::string& chip, const std::vector<uint8_t>& availability = {});

  const std::vector<const char*>& metrics() const { return metrics_; }
  const std::vector<uint8_t>& config() const { return config_; }
  size_t passes() const { return passes_; }

  /// The counters of the first range in a counter data image, but for those that have no value there.
  Readings evaluate(const std::vector<uint8_t>& data) const;

 private:
  const CuptiProfiling& cupti_;
  launch::Owned<CUpti_Profiler_Host_Object*> host_;
  std::vector<const char*> names_;
  std::vector<const char*> metrics_;
  std::vector<uint8_t> config_;
  size_t passes_ = 0;
};

}  // namespace tw::runner
