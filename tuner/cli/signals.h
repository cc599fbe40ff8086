#pragma once

#include "runner/device.h"

namespace tw::tuner::cli {

/// From here on Ctrl-C, SIGTERM and SIGHUP ask the command to stop. One that does not hear, as it waits on a lock or a
/// pipe, is ended within 2 s, with a JSON document if `json` is set. A stream that is closed or full ends nothing.
runner::Interruption watch_signals(bool json);

/// The command is done and its reply goes out: nothing is added to that, and a reader that left ends the process.
void begin_reply();

}  // namespace tw::tuner::cli
