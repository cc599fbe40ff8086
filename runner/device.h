#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/compile/compile.h"
#include "runner/launch/recipe.h"
#include "runner/library_gemm.h"
#include "runner/tensors/parameters.h"
#include "runner/toolchain/toolchain.h"

namespace tw::runner {

using toolchain::BuildFailure;
using toolchain::Interrupted;
using toolchain::Interruption;

class Session;
class SharedTensors;

struct DeviceInfo {
  std::string name;    ///< As `open_device` takes it: "cpu", "cuda:0" or "reference".
  std::string model;   ///< Such as "NVIDIA H100 80GB HBM3". With `target`, it decides whether times are comparable.
  std::string driver;  ///< Such as "CUDA 13.0"; empty if there is none.
  Target target;       ///< For the CPU, `processors` is the number of threads that run a kernel.
  /// How samples are taken, such as "cupti, L2 flushed". Empty for a device that yields no time.
  std::string timing_method;
  std::string id;  ///< A GPU's UUID, which tells two cards of one model apart; else empty.
};

/// What the caches hold when a sample starts.
enum class Cache : uint8_t { Cold, Warm };

struct DeviceOptions {
  int threads = 0;  ///< Of a CPU kernel; 0 means the cores that this process may use.
  /// Once it is requested, whatever waits on a compiler or a worker throws Interrupted within moments.
  Interruption interruption;
  /// A program that calls `worker_main` when its argument is `kWorkerArgument` (see runner/worker.h).
  std::string worker_program = "/proc/self/exe";
  /// Run CPU kernels in this process and with no deadline, where a debugger can stop in them.
  bool in_own_process = false;
  uint64_t seed = 0;           ///< Of the emulator's order of blocks and warps.
  std::optional<Cache> cache;  ///< By default cold on a GPU, and warm on a CPU.

  Cache gpu_cache() const { return cache.value_or(Cache::Cold); }
  Cache cpu_cache() const { return cache.value_or(Cache::Warm); }
};

/// A candidate, ready to run on the device that built it.
struct Program {
  toolchain::Binary binary;
  launch::Recipe recipe;
  std::vector<tensors::Parameter> params;
  bool uses_tf32 = false;
  ir::Module traced;                         ///< Only for the emulator, and the reference, which has no binary.
  std::vector<std::vector<size_t>> written;  ///< Only for the emulator: the params that each step writes.
  /// If it has a variant, a library runs in the binary's place, and the message of a check that it passes names that.
  LibraryGemm library;
};

/// Somewhere to run kernels. Every method may be called from many threads. To run a Program, see runner/bench.h.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;

  /// The compiler that `build` uses, with its version and flags.
  virtual std::string toolchain_identity() const = 0;

  /// `compile` for this device. The reference device only traces, and its source is the tile IR as text.
  /// Throws Unfit and Error as `compile` does.
  virtual CompiledKernel generate(const language::Kernel& kernel, const language::Arguments& arguments) const = 0;

  /// Throws BuildFailure if the toolchain refuses the source, and Error if the machine is at fault.
  virtual Program build(const CompiledKernel& kernel) const = 0;

  /// The toolchain's part of `build`, for a device that has one.
  virtual toolchain::Binary build_source(const std::string& /*source*/) const {
    throw std::logic_error("this device builds no source");
  }

  /// A place to run programs on these tensors, which must outlive it.
  virtual std::unique_ptr<Session> start(const SharedTensors& initial) const = 0;
};

struct DeviceList {
  std::vector<DeviceInfo> devices;  ///< Best first: the GPUs, the CPU, the reference.
  std::string gpu_note;             ///< Why there is no GPU, or why one is left out; else empty.
  std::vector<DeviceInfo> emulators;
};

/// A worker asks the driver, so this process never loads it.
DeviceList list_devices(const DeviceOptions& options = {});

/// `name` is "auto", "cpu", "cuda", "cuda:N", "reference", "emulator:sm_80" or "emulator:sm_90a"; "auto" is the first
/// of `list_devices`. Throws Error, saying why, if there is no such device or its compiler is missing.
std::unique_ptr<Device> open_device(std::string_view name, const DeviceOptions& options = {});

/// As `open_device`, but "cuda:all" gives every usable GPU.
std::vector<std::unique_ptr<Device>> open_devices(std::string_view name, const DeviceOptions& options = {});

/// The program of a kernel whose source gave that binary.
Program program_of(const CompiledKernel& kernel, toolchain::Binary binary);

/// How to launch the binary that is built from a kernel's source.
launch::Recipe recipe_of(const CompiledKernel& kernel);

}  // namespace tw::runner
