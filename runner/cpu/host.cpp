#include "runner/cpu/host.h"

#include <fmt/core.h>

#include "compiler/source/error.h"
#include "runner/launch/host_cpu.h"

namespace tw::runner {

DeviceInfo describe_cpu(int threads, Cache cache) {
  constexpr int kMostThreads = 1024;
  if (threads < 0 || threads > kMostThreads) {
    throw Error({}, fmt::format("a kernel cannot run on {} threads", threads),
                fmt::format("use 1 to {}", kMostThreads));
  }
  DeviceInfo info{.name = "cpu",
                  .model = launch::host_cpu().model,
                  .target = host_cpu_target(),
                  .timing_method = cache == Cache::Cold ? "steady clock, cold caches" : "steady clock, warm caches"};
  if (threads > 0) info.target.processors = threads;
  return info;
}

}  // namespace tw::runner
