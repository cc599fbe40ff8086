#pragma once

#include <memory>

#include "runner/executor.h"
#include "runner/shared_tensors.h"

namespace tw::runner {

/// Opens a GPU and gives each tensor's region a copy there. It refuses to time by any other than `timing_method`.
/// Throws launch::Failure.
std::unique_ptr<Executor> make_cuda_executor(int ordinal, std::string timing_method, const SharedTensors& initial,
                                             const SharedTensors& results);

}  // namespace tw::runner
