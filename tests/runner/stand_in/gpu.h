#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

// A stand-in for the CUDA driver and CUPTI, built against the toolkit's headers, for testing our host code with no GPU.
// It knows the kernels of tests/runner/hand_written.h by name, and does on the host what each would do.
// Work runs as late as the rules allow, and on a made-up clock. The environment sets it up:
//
//   STAND_IN_GPUS     a compute capability for each GPU, such as "90 86"
//   STAND_IN_VERSION  the driver's CUDA version
//   STAND_IN_MEMORY   bytes of global memory
//   STAND_IN_CUPTI    "held" by another profiler; or one of "drop", "omit" and "untimed", for what happens to the
//                     records of the kernel `right`; or one of those with "-once"
namespace tw::stand_in {

inline constexpr int kProcessors = 7;
inline constexpr int kSharedBytes = 90000;
inline constexpr int kCacheBytes = 1 << 16;

/// What one block of any kernel takes. With the cache not flushed since the last kernel or copy, half as much.
inline constexpr uint64_t kBlockNanoseconds = 250'000;
/// Between two kernels; only events see it.
inline constexpr uint64_t kGapNanoseconds = 3000;

inline std::string setting(const char* name, const std::string& otherwise = {}) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

/// How the driver tells CUPTI of each kernel that has run. `name` lives as long as the process.
using Listener = void (*)(const char* name, uint64_t start_ns, uint64_t end_ns);
void set_listener(Listener listener);

}  // namespace tw::stand_in
