#include "tuner/cli/offline.h"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "compiler/source/error.h"
#include "tuner/cli/console.h"

namespace tw::tuner::cli {

Target target_of(const Flags& flags) {
  if (!flags.target) return open_and_announce(flags)->info().target;
  Target target = parse_target(*flags.target);
  if (!target.is_cuda() && flags.device_options.threads > 0) target.processors = flags.device_options.threads;
  return target;
}

void write_file(const std::string& path, const std::string& contents) {
  std::ofstream file(path, std::ios::binary);
  file << contents;
  file.close();
  if (!file) throw Error({}, fmt::format("cannot write {}: {}", path, std::generic_category().message(errno)));
}

}  // namespace tw::tuner::cli
