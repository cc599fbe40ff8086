#include "tuner/cli/offline.h"

#include <fmt/core.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "compiler/source/error.h"
#include "tuner/cli/console.h"
#include "tuner/json_fields.h"

namespace tw::tuner::cli {

Target target_of(const Flags& flags) {
  if (!flags.target) return open_and_announce(flags)->info().target;
  Target target = parse_target(*flags.target);
  if (!target.is_cuda() && flags.device_options.threads > 0) target.processors = flags.device_options.threads;
  return target;
}

void require_expendable(const std::string& path) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(path, missing)) return;
  std::string start(kMaxJobBytes, '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  std::string kind = path.ends_with(".py") ? "kernel" : start.starts_with("SQLite format 3") ? "store" : "";
  try {
    if (start.size() < kMaxJobBytes && fields::find(parse_json(read_source_file(path)), "kernel")) kind = "job";
  } catch (const Error&) {
  }
  if (!kind.empty()) throw Error({}, fmt::format("that would overwrite the {} {}", kind, path), "name another file");
}

void write_file(const std::string& path, const std::string& contents) {
  std::ofstream file(path, std::ios::binary);
  file << contents;
  file.close();
  if (!file) throw Error({}, fmt::format("cannot write {}: {}", path, std::generic_category().message(errno)));
}

}  // namespace tw::tuner::cli
