#pragma once

#include "runner/reference/machine.h"

namespace tw::reference {

/// Floats are summed in float64, and rounded once.
void run_reduce_or_scan(Machine& machine, const Step& step);

}  // namespace tw::reference
