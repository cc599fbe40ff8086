#pragma once

#include <memory>

#include "runner/device.h"
#include "runner/executor.h"
#include "runner/shared_tensors.h"

namespace tw::runner {

/// Kernels read their inputs straight from `initial`, which is mapped read-only, and write straight to `results`.
std::unique_ptr<Executor> make_cpu_executor(int threads, const SharedTensors& initial, const SharedTensors& results,
                                            Cache cache = Cache::Warm);

}  // namespace tw::runner
