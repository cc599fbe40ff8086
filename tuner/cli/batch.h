#pragma once

#include <functional>
#include <vector>

#include "tuner/cli/commands.h"
#include "tuner/tuning.h"

// What `tune` and `tune check` share: going through every problem of every job.
namespace tw::tuner::cli {

/// The operands as jobs, before the flags apply. A kernel is a job that says nothing else.
std::vector<Job> jobs_of(const Flags& flags, const Target& target);

Job under_flags(Job job, const Flags& flags);

/// Plans everything first, so that bad input in the last job does not wait for the first.
std::vector<Plan> plans_of(const std::vector<Job>& jobs, const Flags& flags, const runner::Device& device);

/// Runs the plans in order, and prints each one's summary as it ends. The exit is No unless all results are `good`.
Reply run_plans(const std::vector<Plan>& plans, const Flags& flags, const runner::Device& device,
                const TuningOptions& options, const std::function<bool(const TuningResult&)>& good);

}  // namespace tw::tuner::cli
