// CUPTI's range profiler, with user ranges and user replay, and the host API that it needs.
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>
#include <span>
#include <vector>

#include "tests/runner/stand_in/gpu.h"

struct CUpti_Profiler_Host_Object {
  std::string chip;
  std::set<std::string> metrics;
  bool spoilt = false;  ///< By a metric that it refused.
};

struct CUpti_RangeProfiler_Object {
  enum class Stage { Enabled, Configured, Started, Pushed, Popped, Submitted };

  Stage stage = Stage::Enabled;
  uint8_t* data = nullptr;
  std::vector<uint64_t> pass_ns;  ///< The time of the kernels that ran in the range, in each pass.
};

namespace tw::stand_in {
namespace {

using Stage = CUpti_RangeProfiler_Object::Stage;

constexpr size_t kPasses = 3;
constexpr size_t kImageBytes = 24;
constexpr uint8_t kAvailabilityMark = 0xA7;
constexpr uint8_t kConfigMark = 0xC0;

struct CounterData {
  bool initialised = false;
  size_t ranges = 0;
  uint64_t kernel_ns = 0;
};

bool profiler_is_initialised = false;
CUpti_RangeProfiler_Object* enabled = nullptr;

CounterData read_data(const uint8_t* image, size_t bytes) {
  CounterData data;
  if (image != nullptr && bytes == sizeof(data)) std::memcpy(&data, image, bytes);
  return data;
}

bool is_config(const uint8_t* image, size_t bytes) {
  return image != nullptr && bytes == kImageBytes && image[0] == kConfigMark;
}

void add_to_range(const char*, uint64_t start_ns, uint64_t end_ns) {
  if (enabled->stage == Stage::Pushed) enabled->pass_ns.back() += end_ns - start_ns;
}

CUptiResult advance(CUpti_RangeProfiler_Object* profiler, Stage from, Stage to) {
  if (profiler == nullptr || profiler != enabled) return CUPTI_ERROR_INVALID_PARAMETER;
  if (profiler->stage != from) return CUPTI_ERROR_INVALID_OPERATION;
  profiler->stage = to;
  return CUPTI_SUCCESS;
}

}  // namespace
}  // namespace tw::stand_in

using namespace tw::stand_in;

#define TW_REQUIRE(condition, error) \
  if (!(condition)) return CUPTI_ERROR_##error
#define TW_TAKES(name, condition)                                                                                \
  TW_REQUIRE(params->structSize == CUpti_##name##_Params_STRUCT_SIZE && params->pPriv == nullptr && (condition), \
             INVALID_PARAMETER)
#define TW_ADVANCE(from, to) \
  if (const CUptiResult error = advance(params->pRangeProfilerObject, Stage::from, Stage::to)) return error

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params* params) {
  TW_TAKES(Profiler_Initialize, true);
  profiler_is_initialised = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerDeInitialize(CUpti_Profiler_DeInitialize_Params* params) {
  TW_TAKES(Profiler_DeInitialize, true);
  if (enabled != nullptr) std::abort();
  profiler_is_initialised = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* params) {
  TW_REQUIRE(profiler_is_initialised, NOT_INITIALIZED);
  int major = 0;
  TW_TAKES(Device_GetChipName, cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                                    static_cast<CUdevice>(params->deviceIndex)) == CUDA_SUCCESS);
  params->pChipName = major == 9 ? "GH100" : "GA100";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params* params) {
  TW_REQUIRE(profiler_is_initialised, NOT_INITIALIZED);
  TW_TAKES(Profiler_GetCounterAvailability,
           params->pCounterAvailabilityImage == nullptr || params->counterAvailabilityImageSize >= kImageBytes);
  TW_REQUIRE(setting("STAND_IN_COUNTERS") != "denied", INSUFFICIENT_PRIVILEGES);
  TW_REQUIRE(enabled == nullptr, INVALID_OPERATION);
  params->counterAvailabilityImageSize = kImageBytes;
  if (params->pCounterAvailabilityImage != nullptr) {
    std::memset(params->pCounterAvailabilityImage, kAvailabilityMark, kImageBytes);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params* params) {
  TW_TAKES(
      Profiler_Host_Initialize,
      params->profilerType == CUPTI_PROFILER_TYPE_RANGE_PROFILER && params->pChipName != nullptr &&
          (params->pCounterAvailabilityImage == nullptr || *params->pCounterAvailabilityImage == kAvailabilityMark));
  params->pHostObject = new CUpti_Profiler_Host_Object{params->pChipName};
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params* params) {
  TW_TAKES(Profiler_Host_Deinitialize, params->pHostObject != nullptr);
  delete params->pHostObject;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params* params) {
  TW_TAKES(Profiler_Host_ConfigAddMetrics, params->pHostObject != nullptr && params->numMetrics > 0);
  CUpti_Profiler_Host_Object& host = *params->pHostObject;
  TW_REQUIRE(!host.spoilt, UNKNOWN);
  for (const char* metric : std::span(params->ppMetricNames, params->numMetrics)) {
    host.spoilt = host.chip != "GH100" && std::strstr(metric, "gmma") != nullptr;
    TW_REQUIRE(!host.spoilt, INVALID_PARAMETER);
    host.metrics.insert(metric);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params* params) {
  TW_TAKES(Profiler_Host_GetConfigImageSize, params->pHostObject != nullptr);
  TW_REQUIRE(!params->pHostObject->metrics.empty(), UNKNOWN);
  params->configImageSize = kImageBytes;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params* params) {
  TW_TAKES(Profiler_Host_GetConfigImage, params->pHostObject != nullptr && params->configImageSize == kImageBytes);
  std::memset(params->pConfigImage, kConfigMark, kImageBytes);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params* params) {
  TW_TAKES(Profiler_Host_GetNumOfPasses, is_config(params->pConfigImage, params->configImageSize));
  params->numOfPasses = kPasses;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params* params) {
  const CounterData data = read_data(params->pCounterDataImage, params->counterDataImageSize);
  TW_TAKES(Profiler_Host_EvaluateToGpuValues, params->pHostObject != nullptr && params->rangeIndex < data.ranges);
  for (size_t index = 0; index < params->numMetrics; ++index) {
    const std::string metric = params->ppMetricNames[index];
    TW_REQUIRE(params->pHostObject->metrics.contains(metric), INVALID_PARAMETER);
    const bool undefined = setting("STAND_IN_COUNTERS") == "nan" && metric.ends_with(".ratio");
    params->pMetricValues[index] = undefined ? NAN : static_cast<double>(data.kernel_ns + metric.size());
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params* params) {
  TW_REQUIRE(profiler_is_initialised, NOT_INITIALIZED);
  TW_TAKES(RangeProfiler_Enable, params->ctx != nullptr);
  TW_REQUIRE(setting("STAND_IN_COUNTERS") != "busy", HARDWARE_BUSY);
  TW_REQUIRE(set_listener(add_to_range) == nullptr, INVALID_OPERATION);  // Nothing else may be timing or counting.
  enabled = params->pRangeProfilerObject = new CUpti_RangeProfiler_Object;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params* params) {
  TW_TAKES(RangeProfiler_Disable, enabled != nullptr && params->pRangeProfilerObject == enabled);
  set_listener(nullptr);
  delete enabled;
  enabled = nullptr;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params* params) {
  TW_TAKES(RangeProfiler_GetCounterDataSize, params->pMetricNames != nullptr && params->numMetrics > 0 &&
                                                 params->maxNumOfRanges > 0 &&
                                                 params->maxNumRangeTreeNodes >= params->maxNumOfRanges);
  TW_ADVANCE(Enabled, Enabled);
  params->counterDataSize = sizeof(CounterData);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params* params) {
  TW_TAKES(RangeProfiler_CounterDataImage_Initialize, params->counterDataSize == sizeof(CounterData));
  TW_ADVANCE(Enabled, Enabled);
  const CounterData empty{.initialised = true};
  std::memcpy(params->pCounterData, &empty, sizeof(empty));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params* params) {
  TW_TAKES(RangeProfiler_SetConfig,
           is_config(params->pConfig, params->configSize) &&
               read_data(params->pCounterDataImage, params->counterDataImageSize).initialised &&
               params->maxRangesPerPass > 0 && params->numNestingLevels == 1 && params->minNestingLevel == 1 &&
               params->targetNestingLevel == 1);
  TW_REQUIRE(params->range == CUPTI_UserRange && params->replayMode == CUPTI_UserReplay, NOT_SUPPORTED);
  TW_ADVANCE(Enabled, Configured);
  enabled->data = params->pCounterDataImage;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params* params) {
  TW_TAKES(RangeProfiler_Start, true);
  TW_ADVANCE(Configured, Started);
  if (setting("STAND_IN_COUNTERS") == "hang") pause();
  if (setting("STAND_IN_COUNTERS") == "crash") std::abort();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerPushRange(CUpti_RangeProfiler_PushRange_Params* params) {
  TW_TAKES(RangeProfiler_PushRange, params->pRangeName != nullptr);
  TW_ADVANCE(Started, Pushed);
  enabled->pass_ns.push_back(0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerPopRange(CUpti_RangeProfiler_PopRange_Params* params) {
  TW_TAKES(RangeProfiler_PopRange, true);
  TW_ADVANCE(Pushed, Popped);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params* params) {
  TW_TAKES(RangeProfiler_Stop, true);
  TW_ADVANCE(Popped, Configured);
  params->isAllPassSubmitted = enabled->pass_ns.size() == kPasses ? 1 : 0;
  if (params->isAllPassSubmitted != 0) enabled->stage = Stage::Submitted;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params* params) {
  TW_TAKES(RangeProfiler_DecodeData, true);
  TW_ADVANCE(Submitted, Submitted);
  // A GPU would give nonsense for passes that differ.
  TW_REQUIRE(std::ranges::min(enabled->pass_ns) == std::ranges::max(enabled->pass_ns), INVALID_OPERATION);
  params->numOfRangeDropped = setting("STAND_IN_COUNTERS") == "dropped" ? 1 : 0;
  const CounterData data{true, 1 - params->numOfRangeDropped, enabled->pass_ns[0]};
  std::memcpy(enabled->data, &data, sizeof(data));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params* params) {
  const CounterData data = read_data(params->pCounterDataImage, params->counterDataImageSize);
  TW_TAKES(RangeProfiler_GetCounterDataInfo, data.initialised);
  params->numTotalRanges = data.ranges;
  return CUPTI_SUCCESS;
}
