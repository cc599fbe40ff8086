#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "tuner/fleet.h"

namespace tw::tuner {

/// What one problem could use of a fleet.
struct Demand {
  size_t kind = 0;
  int64_t stations = 1;
};

/// Calls `work` with each demand's number and share. Those of one kind start in order, each as soon as the earlier ones
/// leave a GPU over, on a thread of its own. A CPU's demand runs alone, as other work would disturb its times.
/// None starts after `work` has returned false or thrown; what it threw is thrown once the others have ended.
void schedule(Fleet& fleet, const std::vector<Demand>& demands, const std::function<bool(size_t, const Share&)>& work);

}  // namespace tw::tuner
