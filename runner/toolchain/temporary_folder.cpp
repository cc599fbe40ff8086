#include "runner/toolchain/temporary_folder.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <random>

#include "compiler/source/error.h"

namespace tw::toolchain {
namespace {

/// Not mkdtemp: the sweeper must know the name before the folder is there.
std::string unused_path() {
  const char* chosen = std::getenv("TMPDIR");
  std::random_device random;
  return std::filesystem::absolute(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp") /
         fmt::format("tilewright-{:08x}{:08x}", random(), random());
}

// A compiler that was just killed may add one last file while the folder is being emptied, so both removers try twice.
constexpr const char* kSweep = R"(read -r _ <&3; command -p rm -rf "$0" || command -p rm -rf "$0")";

}  // namespace

TemporaryFolder::TemporaryFolder()
    : path_(unused_path()), sweeper_({.arguments = {"/bin/sh", "-c", kSweep, path_}, .outlives_us = true}) {
  if (mkdir(path_.c_str(), S_IRWXU) == 0) return;
  const std::string cause = std::strerror(errno);
  throw Error({}, fmt::format("cannot make a temporary folder in {}: {}", path_.substr(0, path_.rfind('/')), cause),
              "set TMPDIR to a folder that you can write in");
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code failed;
  std::filesystem::remove_all(path_, failed);
  if (failed) std::filesystem::remove_all(path_, failed);
}

}  // namespace tw::toolchain
