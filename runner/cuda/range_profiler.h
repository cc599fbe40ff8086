#pragma once

#include "runner/cuda/kernel_timer.h"
#include "runner/outcome.h"

namespace tw::runner {

/// Reads the hardware's counters over all of a workload's launches together. It is run once for each pass that they
/// need, restored and with the cache as for a sample. No KernelTimer may exist meanwhile.
/// Throws Error, whose cause says why there are none and what would allow them, and launch::Failure.
Readings read_counters(const launch::Context& context, const launch::Stream& stream, const Workload& workload,
                       Cache cache);

}  // namespace tw::runner
