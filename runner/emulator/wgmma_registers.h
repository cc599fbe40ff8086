#pragma once

#include "runner/emulator/program.h"

namespace tw::emulator {

/// Checks one warp's use of the registers that its wgmmas read and write. PTX ISA, "wgmma.fence".
/// A move only gives a register another name, since ptxas makes the two one.
class WgmmaRegisters {
 public:
  explicit WgmmaRegisters(const Program& program) : states_(program.has_wgmma ? program.first_values.size() : 0) {}

  /// Comes before each instruction of the warp.
  void watch(const Warp& warp, const Instruction& instruction) {
    if (!states_.empty()) check(warp, instruction);
  }

  /// For the running wgmma, which is in that group.
  void lend(const Warp& warp, const std::vector<Reg>& registers, bool is_written, uint32_t group);
  void fence() { ++fences_; }
  void finish(uint32_t groups) { finished_ = std::max(finished_, groups); }

 private:
  struct State {
    uint32_t group = 0;  ///< The last that has had it.
    uint32_t wgmma = 0;
    uint32_t fences_at_wgmma = 0;
    size_t registers = 0;  ///< That it had beside this one, which tells its shape.
    bool is_written = false;
    uint32_t fences = 0;  ///< How many came before the last other instruction that used it.
    uint32_t user = 0;
  };

  void check(const Warp& warp, const Instruction& instruction);

  std::vector<State> states_;
  uint32_t fences_ = 0;
  uint32_t finished_ = 0;
};

}  // namespace tw::emulator
