#pragma once

#include <functional>
#include <vector>

#include "tuner/cli/commands.h"
#include "tuner/fleet.h"
#include "tuner/tuning.h"

// What `tune` and `tune check` share: going through every problem of every job.
namespace tw::tuner::cli {

/// The operands as jobs, before the flags apply. A kernel is a job that says nothing else.
std::vector<Job> jobs_of(const Flags& flags, const Target& target);

/// Throws Error unless the device yields times, which `command` needs.
void require_times(const runner::DeviceInfo& device, std::string_view command);

Job under_flags(Job job, const Flags& flags);

/// Plans everything first, so that bad input in the last job does not wait for the first.
std::vector<Plan> plans_of(const std::vector<Job>& jobs, const Flags& flags, const runner::Device& device);

/// Runs each kind of device's plans, and prints each one's summary as it ends. The exit is No unless all results are
/// `good`. Among several plans, one's Error ends only that one, and the exit is BadInput.
Reply run_plans(const std::vector<std::vector<Plan>>& plans_by_kind, const Flags& flags, Fleet& fleet,
                const TuningOptions& options, const std::function<bool(const TuningResult&)>& good);

/// The same on one device.
Reply run_plans(const std::vector<Plan>& plans, const Flags& flags, const runner::Device& device,
                const TuningOptions& options, const std::function<bool(const TuningResult&)>& good);

}  // namespace tw::tuner::cli
