#pragma once

#include <memory>

#include "runner/session.h"

namespace tw::runner {

/// Runs CPU kernels in this process and with no deadline, where a debugger can stop in them. A kernel's crash is this
/// process's.
std::unique_ptr<Session> start_in_own_process(int threads, const SharedTensors& initial, Cache cache = Cache::Warm);

/// Whether a debugger is attached to this process.
bool is_being_debugged();

}  // namespace tw::runner
