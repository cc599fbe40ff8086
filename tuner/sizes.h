#pragma once

#include <map>

#include "tuner/arguments.h"

namespace tw::tuner {

/// `arguments`, and each missing one that is by itself a size of a tensor whose .npy file is named in `files`. Throws
/// Error if a file that is needed cannot be read.
Arguments with_sizes_from_files(const language::Kernel& kernel, const Target& target, const Arguments& arguments,
                                const std::map<std::string, std::string>& files);

}  // namespace tw::tuner
