#include "runner/toolchain/toolchain.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "compiler/source/error.h"
#include "runner/toolchain/cuda/nvrtc_compiler.h"
#include "runner/toolchain/host_compiler.h"

namespace tw::toolchain {

double build_seconds() {
  const double seconds = number_from_environment("TILEWRIGHT_BUILD_SECONDS", kBuildSeconds);
  if (seconds == 0) throw Error({}, "TILEWRIGHT_BUILD_SECONDS must be above 0");
  return seconds;
}

double number_from_environment(const char* name, double otherwise) {
  const char* variable = std::getenv(name);
  const std::string_view text = variable != nullptr ? variable : "";
  if (text.empty()) return otherwise;
  double number = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), number);
  if (status == std::errc() && end == text.end() && std::isfinite(number) && number >= 0) return number;
  throw Error({}, fmt::format("{} must be a number such as {}, not '{}'", name, otherwise, text));
}

std::string stamp_of(const std::string& path) {
  std::error_code missing;
  const std::string real = std::filesystem::canonical(path, missing);
  struct stat file {};
  if (missing || stat(real.c_str(), &file) != 0) return {};
  return fmt::format("{} {} {}.{}", real, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
}

std::unique_ptr<Toolchain> open_toolchain(const Target& target, Interruption interruption) {
  if (!target.is_cuda()) return open_host_compiler(target, build_seconds(), interruption);
#if TILEWRIGHT_CUDA
  return open_nvrtc(target, build_seconds(), interruption);
#else
  throw Error({}, "cannot compile for " + target.name + ": Tilewright was built without the CUDA toolkit",
              "install CUDA 13 and build it again");
#endif
}

}  // namespace tw::toolchain
