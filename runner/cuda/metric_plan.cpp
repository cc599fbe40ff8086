#include "runner/cuda/metric_plan.h"

#include <cmath>

#include "compiler/source/error.h"

namespace tw::runner {
namespace {

// None is a share of the elapsed time, which in a range includes the gaps around the launches.
constexpr Counter kCounters[] = {
    {"tensor_pipe_pct", "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active"},
    {"dram_read_bytes", "dram__bytes_read.sum"},
    {"dram_write_bytes", "dram__bytes_write.sum"},
    {"l2_bytes", "lts__t_bytes.sum"},
    {"l2_hit_pct", "lts__t_sector_hit_rate.pct"},
    {"occupancy_pct", "sm__warps_active.avg.pct_of_peak_sustained_active"},
    {"bank_conflicts", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"},
    {"shared_wavefronts", "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"},
    {"stall_long_scoreboard", "smsp__average_warps_issue_stalled_long_scoreboard_per_issue_active.ratio"},
    {"stall_short_scoreboard", "smsp__average_warps_issue_stalled_short_scoreboard_per_issue_active.ratio"},
    {"stall_barrier", "smsp__average_warps_issue_stalled_barrier_per_issue_active.ratio"},
    {"stall_gmma", "smsp__average_warps_issue_stalled_gmma_per_issue_active.ratio"},
    {"stall_math_pipe_throttle", "smsp__average_warps_issue_stalled_math_pipe_throttle_per_issue_active.ratio"},
    {"stall_mio_throttle", "smsp__average_warps_issue_stalled_mio_throttle_per_issue_active.ratio"},
    {"stall_lg_throttle", "smsp__average_warps_issue_stalled_lg_throttle_per_issue_active.ratio"},
    {"stall_wait", "smsp__average_warps_issue_stalled_wait_per_issue_active.ratio"},
};

}  // namespace

std::span<const Counter> all_counters() { return kCounters; }

MetricPlan::MetricPlan(const CuptiProfiling& cupti, const std::string& chip, const std::vector<uint8_t>& availability)
    : cupti_(cupti) {
  const auto start_afresh = [&] {
    auto start = TW_CUPTI_PARAMS(Profiler_Host_Initialize, .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                                 .pChipName = chip.c_str(),
                                 .pCounterAvailabilityImage = availability.empty() ? nullptr : availability.data());
    cupti.require(cupti.cuptiProfilerHostInitialize(&start));
    host_ = {start.pHostObject, [&cupti](CUpti_Profiler_Host_Object* host) {
               auto end = TW_CUPTI_PARAMS(Profiler_Host_Deinitialize, .pHostObject = host);
               cupti.cuptiProfilerHostDeinitialize(&end);
             }};
  };
  const auto add = [&](std::vector<const char*> metrics) {
    auto added = TW_CUPTI_PARAMS(Profiler_Host_ConfigAddMetrics, .pHostObject = host_.get(),
                                 .ppMetricNames = metrics.data(), .numMetrics = metrics.size());
    return cupti.cuptiProfilerHostConfigAddMetrics(&added);
  };
  // A host object that has refused one metric refuses all, and metrics share a pass only if they are added together.
  for (const Counter& counter : kCounters) {
    start_afresh();
    if (add({counter.metric}) != CUPTI_SUCCESS) continue;
    names_.push_back(counter.name);
    metrics_.push_back(counter.metric);
  }
  if (metrics_.empty()) throw Error({}, "CUPTI offers none of our metrics on this " + chip);
  start_afresh();
  cupti.require(add(metrics_));

  auto size = TW_CUPTI_PARAMS(Profiler_Host_GetConfigImageSize, .pHostObject = host_.get());
  cupti.require(cupti.cuptiProfilerHostGetConfigImageSize(&size));
  config_.resize(size.configImageSize);
  auto image = TW_CUPTI_PARAMS(Profiler_Host_GetConfigImage, .pHostObject = host_.get(),
                               .configImageSize = config_.size(), .pConfigImage = config_.data());
  cupti.require(cupti.cuptiProfilerHostGetConfigImage(&image));
  auto passes =
      TW_CUPTI_PARAMS(Profiler_Host_GetNumOfPasses, .configImageSize = config_.size(), .pConfigImage = config_.data());
  cupti.require(cupti.cuptiProfilerHostGetNumOfPasses(&passes));
  passes_ = passes.numOfPasses;
}

Readings MetricPlan::evaluate(const std::vector<uint8_t>& data) const {
  std::vector<const char*> metrics = metrics_;
  std::vector<double> values(metrics.size());
  auto evaluation =
      TW_CUPTI_PARAMS(Profiler_Host_EvaluateToGpuValues, .pHostObject = host_.get(), .pCounterDataImage = data.data(),
                      .counterDataImageSize = data.size(), .rangeIndex = 0, .ppMetricNames = metrics.data(),
                      .numMetrics = metrics.size(), .pMetricValues = values.data());
  cupti_.require(cupti_.cuptiProfilerHostEvaluateToGpuValues(&evaluation));
  Readings counters;
  for (size_t index = 0; index < values.size(); ++index) {
    if (std::isfinite(values[index])) counters[names_[index]] = values[index];
  }
  if (counters.empty()) throw Error({}, "CUPTI gave no value for any of them");
  return counters;
}

}  // namespace tw::runner
