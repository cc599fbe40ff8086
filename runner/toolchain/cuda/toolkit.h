#pragma once

#include <string>

#include "runner/launch/shared_library.h"

namespace tw::toolchain {

/// Opens a library of the CUDA toolkit, such as "libnvrtc.so.13", for the life of the process. Looks on the loader's
/// path, then in $CUDA_HOME, the toolkit that Tilewright was built with, and /usr/local/cuda. Throws Error.
launch::SharedLibrary open_toolkit_library(const std::string& file);

/// "libnvrtc.so.13" for "nvrtc": the major version whose headers Tilewright was built with.
std::string toolkit_library_name(const std::string& stem);

}  // namespace tw::toolchain
