#include "runner/toolchain/cuda/toolkit.h"

#include <cuda.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "compiler/source/error.h"
#include "runner/launch/recipe.h"

namespace tw::toolchain {

launch::SharedLibrary open_toolkit_library(const std::string& file) {
  std::vector<std::string> places = {file};
  const char* home = std::getenv("CUDA_HOME");
  for (const char* root : {home, TILEWRIGHT_CUDA_ROOT, "/usr/local/cuda"}) {
    if (root == nullptr || *root == '\0') continue;
    for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"}) {
      const std::string path = fmt::format("{}/{}/{}", root, folder, file);
      if (access(path.c_str(), F_OK) == 0) places.push_back(path);
    }
  }
  std::string cause;
  for (const std::string& place : places) {
    try {
      return {place, launch::SharedLibrary::Lifetime::Process};
    } catch (const launch::Failure& failure) {
      cause = failure.what();
    }
  }
  throw Error({}, "cannot load " + cause,
              fmt::format("set CUDA_HOME to the folder of a CUDA {} toolkit", CUDA_VERSION / 1000));
}

std::string toolkit_library_name(const std::string& stem) {
  return fmt::format("lib{}.so.{}", stem, CUDA_VERSION / 1000);
}

}  // namespace tw::toolchain
