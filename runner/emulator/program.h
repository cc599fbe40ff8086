#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runner/emulator/emulator.h"

namespace tw::emulator {

inline constexpr int kLanes = 32;
/// A bit for each thread of a warp.
using Lanes = uint32_t;
inline constexpr Lanes kAllLanes = ~Lanes{0};

/// A register of every lane. Bits past its width hold anything.
using Row = std::array<uint64_t, kLanes>;
/// The number of a row. Constants and special registers have rows too.
using Reg = uint32_t;

struct Warp;
using Action = std::function<void(Warp&, Lanes)>;

struct SourceLine {
  int file = 0;
  int line = 0;  ///< 0 if it is not known.
};

struct Instruction {
  /// How it counts for the registers that a wgmma owns.
  enum class Use : uint8_t { Plain, Renames, Wgmma };

  std::string opcode;  ///< With its modifiers.
  SourceLine source;
  int ptx_line = 0;

  std::optional<Reg> guard;
  bool guard_is_negated = false;
  std::optional<Reg> members;  ///< Holds the lanes that must all get here before any goes on.
  Action action;

  Use use = Use::Plain;
  std::vector<Reg> reads;
  std::vector<Reg> writes;
};

/// A variable's bytes, counted from the start of the parameters or of local memory.
struct Slot {
  size_t offset = 0;
  size_t bytes = 0;
};

struct Kernel {
  uint32_t start = 0;
  std::vector<Slot> params;
  std::optional<Extent> most_threads;
  std::optional<Extent> required_threads;
  std::optional<Extent> cluster;
  int least_blocks = 1;  ///< On one SM.
  int most_registers = 255;
  std::optional<int> largest_increase;  ///< The most registers that a setmaxnreg.inc asks for.
};

/// A register whose first value depends on the thread.
struct Preset {
  Reg reg;
  std::function<uint64_t(const Warp&, int lane)> value;
};

/// A module that is ready to run. No function calls itself, so each has registers and local memory of its own.
struct Program {
  int capability = 0;
  std::vector<Instruction> code;
  std::map<std::string, Kernel> kernels;
  std::map<std::string, std::vector<std::byte>> variables;  ///< In global and constant memory.
  std::map<int, std::string> files;

  std::vector<uint64_t> first_values;  ///< Of each register: poison, or a constant.
  std::vector<Preset> presets;
  size_t local_bytes = 0;
  size_t static_shared_bytes = 0;
  size_t dynamic_shared_start = 0;
  bool has_wgmma = false;

  /// "FILE:LINE (OPCODE)".
  std::string describe(uint32_t instruction) const;
};

// The emulator's layout of addresses. A generic one is its space's window plus the address in that space.
inline constexpr uint64_t kSharedWindow = uint64_t{1} << 60;
inline constexpr uint64_t kLocalWindow = uint64_t{2} << 60;
inline constexpr uint64_t kParamWindow = uint64_t{3} << 60;
inline constexpr uint64_t kWindowBytes = uint64_t{1} << 32;
// As on the chips, a shared address holds its block's rank in the cluster, and a block's first KiB is reserved.
inline constexpr int kRankShift = 24;
inline constexpr uint32_t kSharedStart = 1024;

/// NaN in every float type.
inline constexpr uint64_t kPoison = ~uint64_t{0};
inline constexpr std::byte kPoisonByte{0xFF};

}  // namespace tw::emulator
