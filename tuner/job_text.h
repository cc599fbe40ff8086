#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tuner/plan.h"

namespace tw::tuner {

/// A job file for `folder` that spells out `job`, as it stands for one target and under the flags, with the spaces of
/// its `plans`. A file has one space, so for several problems it has all their values and the rules that they share.
std::string job_text(const Job& job, const std::vector<Plan>& plans, const Target& target,
                     const std::filesystem::path& folder);

}  // namespace tw::tuner
