#pragma once

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include "runner/launch/shared_library.h"

namespace tw::runner {

/// CUPTI's functions for hardware counters, each under its name in the headers.
struct CuptiProfiling {
  /// Throws Error and launch::Failure if they cannot be loaded.
  CuptiProfiling();

  /// Throws Error, whose cause says why there are no counters and what would allow them.
  void require(CUptiResult result) const;

  launch::SharedLibrary library;

  TW_IMPORT(cuptiGetResultString);
  TW_IMPORT(cuptiProfilerInitialize);
  TW_IMPORT(cuptiProfilerDeInitialize);
  TW_IMPORT(cuptiDeviceGetChipName);
  TW_IMPORT(cuptiProfilerGetCounterAvailability);
  TW_IMPORT(cuptiProfilerHostInitialize);
  TW_IMPORT(cuptiProfilerHostDeinitialize);
  TW_IMPORT(cuptiProfilerHostConfigAddMetrics);
  TW_IMPORT(cuptiProfilerHostGetConfigImageSize);
  TW_IMPORT(cuptiProfilerHostGetConfigImage);
  TW_IMPORT(cuptiProfilerHostGetNumOfPasses);
  TW_IMPORT(cuptiProfilerHostEvaluateToGpuValues);
  TW_IMPORT(cuptiRangeProfilerEnable);
  TW_IMPORT(cuptiRangeProfilerDisable);
  TW_IMPORT(cuptiRangeProfilerGetCounterDataSize);
  TW_IMPORT(cuptiRangeProfilerCounterDataImageInitialize);
  TW_IMPORT(cuptiRangeProfilerSetConfig);
  TW_IMPORT(cuptiRangeProfilerStart);
  TW_IMPORT(cuptiRangeProfilerStop);
  TW_IMPORT(cuptiRangeProfilerPushRange);
  TW_IMPORT(cuptiRangeProfilerPopRange);
  TW_IMPORT(cuptiRangeProfilerDecodeData);
  TW_IMPORT(cuptiRangeProfilerGetCounterDataInfo);
};

}  // namespace tw::runner

/// The one argument of such a function, from its other fields. CUPTI reads its version from `structSize`.
#define TW_CUPTI_PARAMS(name, ...) \
  CUpti_##name##_Params { .structSize = CUpti_##name##_Params_STRUCT_SIZE, __VA_ARGS__ }
