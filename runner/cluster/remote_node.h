#pragma once

#include "runner/cluster/switchboard.h"

namespace tw::runner {

/// Another rank's stations and compilers, as rank 0 uses them. It is sent all that it needs: sources, binaries, inputs
/// and answers. The switchboard must outlive it.
Node remote_node(Switchboard& switchboard, int rank, const Greeting& greeting);

}  // namespace tw::runner
