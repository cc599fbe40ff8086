#pragma once

#include <string>

#include "tuner/cli/commands.h"

// What `compile` and `plan` share, which run nothing: --target and -o.
namespace tw::tuner::cli {

/// That of --target, or else of --device.
Target target_of(const Flags& flags);

/// Throws Error.
void write_file(const std::string& path, const std::string& contents);

}  // namespace tw::tuner::cli
