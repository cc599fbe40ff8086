#pragma once

#include <memory>

#include "runner/device.h"
#include "runner/executor.h"
#include "runner/shared_tensors.h"

namespace tw::runner {

/// Opens a GPU and gives each tensor's region a copy there. It refuses to time by any other than `timing_method`.
/// With its `uuid`, it reads the conditions of each batch of samples. Throws launch::Failure.
std::unique_ptr<Executor> make_cuda_executor(int ordinal, std::string timing_method, const SharedTensors& initial,
                                             const SharedTensors& results, Cache cache = Cache::Cold,
                                             std::string uuid = {});

}  // namespace tw::runner
