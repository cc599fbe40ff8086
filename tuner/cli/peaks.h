#pragma once

#include "results/store.h"
#include "tuner/fleet.h"

namespace tw::tuner::cli {

/// Measures the peaks of one kind of device, for the rooflines of reports. A failure is only a warning.
void record_peaks(Fleet& fleet, size_t kind, const results::Problem& problem, results::Store& store);

}  // namespace tw::tuner::cli
