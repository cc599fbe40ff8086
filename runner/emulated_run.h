#pragma once

#include <map>
#include <vector>

#include "runner/device.h"
#include "runner/emulator/emulator.h"
#include "runner/outcome.h"

namespace tw::runner {

/// Runs a program's PTX on the emulator, in place on its tensors. A Fault makes the outcome Crashed.
///
/// `answer` holds the right contents of some params, or is empty. Where it has all that a launch writes, and no later
/// launch writes those, the launch is only sampled under `options.budget`. Elements that it left alone then get the
/// answer's values, and the outcome says so. A fault in one of the `scratch` params shows only in what is made
/// of it, so the launches after a sample of those run whole.
Outcome emulate(const Program& program, const std::vector<tensors::TensorView>& tensors,
                const emulator::Options& options, const std::map<size_t, tensors::TensorView>& answer = {},
                const std::vector<size_t>& scratch = {});

}  // namespace tw::runner
