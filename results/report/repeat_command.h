#pragma once

#include <string>

#include "results/survey.h"

namespace tw::results {

/// A shell command that compiles and checks that trial's config again, against the same answer.
std::string repeat_command(const Campaign& campaign, const TrialLine& trial);

}  // namespace tw::results
