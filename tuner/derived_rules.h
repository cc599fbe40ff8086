#pragma once

#include <string>
#include <vector>

#include "tuner/tunables.h"

namespace tw::tuner {

/// Python expressions that keep a GPU's search away from tiles that do not fit its registers or shared memory, or that
/// leave its threads idle. There is one only where the size is a product of the axes. `tunables.start` satisfies all.
std::vector<std::string> rules_for(const std::vector<Axis>& axes, const Tunables& tunables, const Prober& prober);

}  // namespace tw::tuner
