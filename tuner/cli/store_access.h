#pragma once

#include "results/store.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/console.h"

namespace tw::tuner::cli {

/// A command's store tells stderr of a long wait, and Ctrl-C ends it.
inline results::StoreOptions store_options(const Flags& flags) {
  return {.waiting = {.stop = flags.device_options.interruption.flag, .tell = &say}};
}

/// For reading. Throws Error if there is none.
results::Store open_named_store(const std::string& path, const Flags& flags);

/// Of the problems that --kernel and --set select. The flags must outlive it.
results::Survey survey_of(const Flags& flags, results::Survey::Detail detail);

}  // namespace tw::tuner::cli
