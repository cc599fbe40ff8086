#pragma once

#include <string>

#include "tuner/cli/commands.h"

// What `compile` and `plan` share, which run nothing: --target and -o.
namespace tw::tuner::cli {

/// That of --target, or else of --device.
Target target_of(const Flags& flags);

/// Throws Error if the file is a store, a job or a kernel, which a slip in a name must not cost.
void require_expendable(const std::string& path);

/// Throws Error.
void write_file(const std::string& path, const std::string& contents);

}  // namespace tw::tuner::cli
