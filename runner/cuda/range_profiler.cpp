#include "runner/cuda/range_profiler.h"

#include <optional>

#include "compiler/source/error.h"
#include "runner/cuda/cache_sweep.h"
#include "runner/cuda/metric_plan.h"

namespace tw::runner {
namespace {

/// CUPTI's profiling, from its start to its end.
class ProfilerLifetime {
 public:
  explicit ProfilerLifetime(const CuptiProfiling& cupti) : cupti_(cupti) {
    auto start = TW_CUPTI_PARAMS(Profiler_Initialize);
    cupti.require(cupti.cuptiProfilerInitialize(&start));
  }
  ~ProfilerLifetime() {
    auto end = TW_CUPTI_PARAMS(Profiler_DeInitialize);
    cupti_.cuptiProfilerDeInitialize(&end);
  }
  ProfilerLifetime(const ProfilerLifetime&) = delete;
  ProfilerLifetime& operator=(const ProfilerLifetime&) = delete;

 private:
  const CuptiProfiling& cupti_;
};

MetricPlan plan_metrics_for(const CuptiProfiling& cupti, const launch::Context& context) {
  auto chip = TW_CUPTI_PARAMS(Device_GetChipName, .deviceIndex = static_cast<size_t>(context.device()));
  cupti.require(cupti.cuptiDeviceGetChipName(&chip));
  auto query = TW_CUPTI_PARAMS(Profiler_GetCounterAvailability, .ctx = context.get());
  cupti.require(cupti.cuptiProfilerGetCounterAvailability(&query));
  std::vector<uint8_t> availability(query.counterAvailabilityImageSize);
  query.pCounterAvailabilityImage = availability.data();
  cupti.require(cupti.cuptiProfilerGetCounterAvailability(&query));
  return {cupti, chip.pChipName, availability};
}

/// One range that we mark and replay. CUPTI's own ranges and replay are of single launches, and so would lose what one
/// launch leaves in the cache for the next.
class ReplayedRange {
 public:
  ReplayedRange(const CuptiProfiling& cupti, const launch::Context& context, const MetricPlan& plan) : cupti_(cupti) {
    auto enable = TW_CUPTI_PARAMS(RangeProfiler_Enable, .ctx = context.get());
    cupti.require(cupti.cuptiRangeProfilerEnable(&enable));
    profiler_ = {enable.pRangeProfilerObject, [&cupti](CUpti_RangeProfiler_Object* profiler) {
                   auto disable = TW_CUPTI_PARAMS(RangeProfiler_Disable, .pRangeProfilerObject = profiler);
                   cupti.cuptiRangeProfilerDisable(&disable);
                 }};

    std::vector<const char*> metrics = plan.metrics();
    auto size = TW_CUPTI_PARAMS(RangeProfiler_GetCounterDataSize, .pRangeProfilerObject = profiler_.get(),
                                .pMetricNames = metrics.data(), .numMetrics = metrics.size(), .maxNumOfRanges = 1,
                                .maxNumRangeTreeNodes = 1);
    cupti.require(cupti.cuptiRangeProfilerGetCounterDataSize(&size));
    data_.resize(size.counterDataSize);
    auto image = TW_CUPTI_PARAMS(RangeProfiler_CounterDataImage_Initialize, .pRangeProfilerObject = profiler_.get(),
                                 .counterDataSize = data_.size(), .pCounterData = data_.data());
    cupti.require(cupti.cuptiRangeProfilerCounterDataImageInitialize(&image));
    auto config = TW_CUPTI_PARAMS(RangeProfiler_SetConfig, .pRangeProfilerObject = profiler_.get(),
                                  .configSize = plan.config().size(), .pConfig = plan.config().data(),
                                  .counterDataImageSize = data_.size(), .pCounterDataImage = data_.data(),
                                  .range = CUPTI_UserRange, .replayMode = CUPTI_UserReplay, .maxRangesPerPass = 1,
                                  .numNestingLevels = 1, .minNestingLevel = 1, .passIndex = 0, .targetNestingLevel = 1);
    cupti.require(cupti.cuptiRangeProfilerSetConfig(&config));
  }

  /// Counts what `work` does, which waits for its end. Returns whether that was the last pass.
  bool pass(const std::function<void()>& work) const {
    auto start = TW_CUPTI_PARAMS(RangeProfiler_Start, .pRangeProfilerObject = profiler_.get());
    cupti_.require(cupti_.cuptiRangeProfilerStart(&start));
    auto push = TW_CUPTI_PARAMS(RangeProfiler_PushRange, .pRangeProfilerObject = profiler_.get(), .pRangeName = "run");
    cupti_.require(cupti_.cuptiRangeProfilerPushRange(&push));
    work();
    auto pop = TW_CUPTI_PARAMS(RangeProfiler_PopRange, .pRangeProfilerObject = profiler_.get());
    cupti_.require(cupti_.cuptiRangeProfilerPopRange(&pop));
    auto stop = TW_CUPTI_PARAMS(RangeProfiler_Stop, .pRangeProfilerObject = profiler_.get());
    cupti_.require(cupti_.cuptiRangeProfilerStop(&stop));
    return stop.isAllPassSubmitted != 0;
  }

  /// The counter data image, after the last pass.
  const std::vector<uint8_t>& decode() {
    auto decoding = TW_CUPTI_PARAMS(RangeProfiler_DecodeData, .pRangeProfilerObject = profiler_.get());
    cupti_.require(cupti_.cuptiRangeProfilerDecodeData(&decoding));
    auto info = TW_CUPTI_PARAMS(RangeProfiler_GetCounterDataInfo, .pCounterDataImage = data_.data(),
                                .counterDataImageSize = data_.size());
    cupti_.require(cupti_.cuptiRangeProfilerGetCounterDataInfo(&info));
    if (decoding.numOfRangeDropped != 0 || info.numTotalRanges != 1) throw Error({}, "CUPTI lost what it had counted");
    return data_;
  }

 private:
  const CuptiProfiling& cupti_;
  std::vector<uint8_t> data_;
  launch::Owned<CUpti_RangeProfiler_Object*> profiler_;
};

}  // namespace

Readings read_counters(const launch::Context& context, const launch::Stream& stream, const Workload& workload,
                       Cache cache) {
  const std::unique_ptr<ActivityTrace> subscription = ActivityTrace::subscribe();
  if (!subscription) throw Error({}, "another profiler holds CUPTI; run without it");
  std::optional<CacheSweep> sweep;
  if (cache == Cache::Cold) sweep.emplace(context, stream);

  const CuptiProfiling cupti;
  const ProfilerLifetime lifetime(cupti);
  const MetricPlan plan = plan_metrics_for(cupti, context);
  ReplayedRange range(cupti, context, plan);
  const auto restore = [&] {
    if (workload.restore) workload.restore();
  };
  const auto run = [&] {
    workload.launch();
    stream.synchronize();
  };
  do {
    if (!sweep) {  // The profiler's own work may have pushed the tensors out.
      restore();
      workload.launch();
    }
    restore();
    if (sweep) sweep->queue();
    stream.synchronize();
  } while (!range.pass(run));
  return plan.evaluate(range.decode());
}

}  // namespace tw::runner
