#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runner/emulator/fault.h"

// Runs PTX on the host, and stops at the first breach of the rules of NVIDIA's "PTX ISA". It uses nothing of the
// compiler. See docs/emulator.md.
namespace tw::emulator {

struct Extent {
  int64_t x = 1;
  int64_t y = 1;
  int64_t z = 1;

  int64_t count() const { return x * y * z; }
  bool operator==(const Extent&) const = default;
};

/// Global memory. A kernel sees it at the host's own addresses.
struct Allocation {
  std::string name;
  std::span<std::byte> bytes;
  bool writable = true;
};

struct Launch {
  std::string kernel;
  Extent grid;
  Extent block;
  int64_t shared_bytes = 0;                    ///< Dynamic.
  std::vector<std::vector<std::byte>> params;  ///< The bytes of each.
  std::optional<Extent> cluster;               ///< Where the kernel does not name its own.
  int registers = 0;  ///< Of a thread, from ptxas. With 0, the most that the kernel's launch bounds allow.
};

struct Options {
  uint64_t seed = 0;  ///< Of the order of blocks, warps and finishing copies.
  /// Waives the fence between an mbarrier's initialisation and its use by TMA, which Triton leaves out.
  bool lenient = false;
  /// No further cluster starts after this much work, where a plain instruction of a warp is 1. The first and the last
  /// always run, and all do once a kernel has updated global memory atomically.
  std::optional<int64_t> budget;
  std::function<bool(int64_t blocks_run)>
      is_enough;  ///< Asked when the budget is spent. A no makes it four times larger.
  std::function<void()> on_cluster_end;
  std::function<void(const std::string&)> print;  ///< Gets the text of each printf.
  std::function<void()> poll;                     ///< Called every few milliseconds. It may throw.
};

/// What one instruction asked of the banks of shared memory, over all the warps that ran it.
struct BankUse {
  std::string instruction;  ///< "FILE:LINE (OPCODE)".
  int64_t phases = 0;       ///< Of up to 128 bytes each.
  int64_t conflicts = 0;    ///< Repeats of a phase that needs several words of one bank.
};

struct Report {
  int64_t blocks_run = 0;
  std::set<std::string> instructions;  ///< Each that ran, with its modifiers.
  std::vector<BankUse> bank_uses;      ///< Of each instruction that reached shared memory. The most conflicts first.
  int64_t bank_conflicts = 0;          ///< Of them all.
};

struct Program;

/// A PTX module, with its global variables. Every method throws Fault.
class Module {
 public:
  explicit Module(std::string_view ptx);
  ~Module();

  /// Nothing if there is no such kernel.
  std::optional<std::vector<size_t>> param_sizes(const std::string& kernel) const;

  /// Empty if there is no such variable.
  std::span<std::byte> variable(const std::string& name);

  /// Throws if a driver would refuse the launch on the chip that the module is for.
  void check(const Launch& launch) const;

  Report run(const Launch& launch, const std::vector<Allocation>& memory, const Options& options = {});

 private:
  std::unique_ptr<Program> program_;
};

}  // namespace tw::emulator
