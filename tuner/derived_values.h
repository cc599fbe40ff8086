#pragma once

#include <vector>

#include "tuner/tunables.h"

namespace tw::tuner {

/// The values worth trying for a tunable on this problem and target: its start, and then the others, likeliest first.
/// With each, and the other tunables at their start, the kernel can be read and has the same tensors.
std::vector<Literal> values_for(const Tunable& tunable, const Tunables& tunables, const Prober& prober);

}  // namespace tw::tuner
