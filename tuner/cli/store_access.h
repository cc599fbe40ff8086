#pragma once

#include "results/store.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/console.h"

namespace tw::tuner::cli {

/// A command's store tells stderr of a long wait, and Ctrl-C ends it.
inline results::StoreOptions store_options(const Flags& flags) {
  return {.waiting = {.stop = flags.device_options.interruption.flag, .tell = &say}};
}

}  // namespace tw::tuner::cli
