#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

// A stand-in for the CUDA driver, CUPTI and NVML, built against the toolkit's headers, to test our host code with no
// GPU. It runs each launch on the emulator, and so loads only PTX, or a cubin built with -lineinfo, which holds its
// PTX. Work runs as late as the rules allow, and on a made-up clock. The environment sets it up:
//
//   STAND_IN_GPUS     a compute capability for each GPU, such as "90 86"
//   STAND_IN_VERSION  the driver's CUDA version
//   STAND_IN_MEMORY   bytes of global memory for each GPU; the last number serves the rest
//   STAND_IN_SHARED   the most bytes of shared memory for a block
//   STAND_IN_SEED     the emulator's seed
//   STAND_IN_LENIENT  "1" for the emulator's option of that name
//   STAND_IN_CUPTI    "held" by another profiler; or one of "drop", "omit" and "untimed", for what happens to the
//                     records of the kernel `right`; or one of those with "-once"
//   STAND_IN_COUNTERS   "denied" or "busy"; "hang" or "crash" in the first pass; the range "dropped"; ratios "nan"
//   STAND_IN_NVML       "broken", so that it does not start; all readings "unsupported"; or each GPU a "mig" instance
//   STAND_IN_PROCESSES  how many NVML lists on a GPU
//   STAND_IN_CLOCKS     "REASONS FROM TO": NVML's bits for held clocks, from the process's launch FROM until launch TO
//
// CUDA_LAUNCH_BLOCKING=1 makes a launch wait for its kernel. A hardware counter reads the nanoseconds of all kernels in
// the range, plus the length of its metric's name.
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
/// The GPU waits this much longer for a launch that was not queued behind a wait on memory.
inline constexpr uint64_t kHostNanoseconds = 20'000;
/// Under a thermal or hardware slowdown, kernels take this many times as long.
inline constexpr int kSlowdownFactor = 3;

inline constexpr int kSmMegahertz = 1980;
inline constexpr int kMemoryMegahertz = 2619;
inline constexpr int kCelsius = 50;  ///< Plus the GPU's ordinal.
inline constexpr int kMilliwatts = 312'500;

inline std::string setting(const char* name, const std::string& otherwise = {}) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

/// How the driver tells CUPTI of each kernel that has run. `name` lives as long as the process.
using Listener = void (*)(const char* name, uint64_t start_ns, uint64_t end_ns);
/// Returns the one before.
Listener set_listener(Listener listener);

/// What STAND_IN_CLOCKS says of this moment.
uint64_t clock_reasons();
inline int slowdown_factor() { return (clock_reasons() & 0xE8) != 0 ? kSlowdownFactor : 1; }

}  // namespace tw::stand_in

/// The instructions that have run in this process, one a line. The text lives until the next call.
extern "C" const char* stand_in_instructions();
