#include "runner/cpu/host.h"

#include <fmt/core.h>

#include <fstream>
#include <map>

#include "compiler/source/error.h"

namespace tw::runner {
namespace {

/// Virtual machines often give a bare name such as "AMD EPYC", so the numbers that tell generations apart go with it.
std::string cpu_model() {
  std::map<std::string, std::string> fields;
  std::ifstream first_processor("/proc/cpuinfo");
  for (std::string line; std::getline(first_processor, line) && !line.empty();) {
    const size_t colon = line.find(": ");
    if (colon == std::string::npos) continue;
    fields[line.substr(0, line.find_last_not_of(" \t:", colon) + 1)] = line.substr(colon + 2);
  }
  if (fields.contains("CPU part")) return fmt::format("Arm {} part {}", fields["CPU implementer"], fields["CPU part"]);
  if (!fields.contains("model name")) return "unknown CPU";
  return fmt::format("{} (family {}, model {})", fields["model name"], fields["cpu family"], fields["model"]);
}

}  // namespace

DeviceInfo describe_cpu(int threads, Cache cache) {
  constexpr int kMostThreads = 1024;
  if (threads < 0 || threads > kMostThreads) {
    throw Error({}, fmt::format("a kernel cannot run on {} threads", threads),
                fmt::format("use 1 to {}", kMostThreads));
  }
  DeviceInfo info{.name = "cpu",
                  .model = cpu_model(),
                  .target = host_cpu_target(),
                  .timing_method = cache == Cache::Cold ? "steady clock, cold caches" : "steady clock, warm caches"};
  if (threads > 0) info.target.processors = threads;
  return info;
}

}  // namespace tw::runner
