#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

// A stand-in for the CUDA driver and CUPTI, built against the toolkit's headers, for testing our host code with no GPU.
// It runs each launch on the emulator, and so loads only PTX, or a cubin built with -lineinfo, which holds its PTX.
// Work runs as late as the rules allow, and on a made-up clock. The environment sets it up:
//
//   STAND_IN_GPUS     a compute capability for each GPU, such as "90 86"
//   STAND_IN_VERSION  the driver's CUDA version
//   STAND_IN_MEMORY   bytes of global memory for each GPU; the last number serves the rest
//   STAND_IN_SHARED   the most bytes of shared memory for a block
//   STAND_IN_SEED     the emulator's seed
//   STAND_IN_LENIENT  "1" for the emulator's option of that name
//   STAND_IN_CUPTI    "held" by another profiler; or one of "drop", "omit" and "untimed", for what happens to the
//                     records of the kernel `right`; or one of those with "-once"
namespace tw::stand_in {

inline constexpr int kProcessors = 7;
inline constexpr int kSharedBytes = 90000;
inline constexpr int kThreads = 1024;
inline constexpr int kRegisters = 1 << 16;
inline constexpr int kCacheBytes = 1 << 16;

/// A GPU's UUID is this, and its ordinal in two hexadecimal digits.
inline constexpr const char* kUuidStart = "GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadae";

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

/// The instructions that have run in this process, one a line. The text lives until the next call.
extern "C" const char* stand_in_instructions();
