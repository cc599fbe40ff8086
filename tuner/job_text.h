#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "tuner/plan.h"

namespace tw::tuner {

/// Gives the name that a job has for a file.
using FileNamer = std::function<std::string(const std::string& path)>;

/// A job that tunes the plan's problem again, against the same answer. It has no baseline, and writes no dump.
Literal job_of(const Plan& plan, const FileNamer& name_of);

/// A job file for `folder` that spells out `job`, as it stands for one target and under the flags, with the spaces of
/// its `plans`. A file has one space, so for several problems it has all their values and the rules that they share.
std::string job_text(const Job& job, const std::vector<Plan>& plans, const Target& target,
                     const std::filesystem::path& folder);

}  // namespace tw::tuner
