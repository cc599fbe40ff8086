#pragma once

#include <string>
#include <vector>

#include "tuner/scoreboard.h"

namespace tw::tuner {

/// The keys of the programs that may be the fastest: the best few by their first rounds, the best few once those are
/// corrected for the device's drift, and the winners of earlier finals. A final does not change the choice, so the
/// same trials never need a second.
std::vector<std::string> choose_finalists(const Scoreboard& board);

}  // namespace tw::tuner
