#pragma once

#include "results/significance.h"

namespace tw::tuner {

using results::compare_rounds;
using results::Difference;
using results::two_sided_chance;

}  // namespace tw::tuner
