#pragma once

#include <memory>

#include "runner/cluster/cluster.h"
#include "tuner/cli/commands.h"
#include "tuner/fleet.h"

// From --device to a fleet.
namespace tw::tuner::cli {

/// The devices of this process. Says which they are if the choice was left to us.
std::unique_ptr<Fleet> muster(const Flags& flags);

/// For rank 0: those of all ranks, which it names. Under `auto`, CPUs count only if no rank has a GPU.
std::unique_ptr<Fleet> muster(const Flags& flags, runner::Cluster& cluster);

/// For the other ranks: returns when rank 0 is done with them.
void lend_devices(const Flags& flags, runner::Cluster& cluster);

}  // namespace tw::tuner::cli
