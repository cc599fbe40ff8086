#include "runner/emulator/wgmma_registers.h"

#include "runner/emulator/machine.h"

namespace tw::emulator {

void WgmmaRegisters::check(const Warp& warp, const Instruction& instruction) {
  if (instruction.use == Instruction::Use::Wgmma) return;
  const auto use = [&](Reg reg, bool writes) {
    State& state = states_[reg];
    if (state.group > finished_ && (writes || state.is_written)) {
      warp.fail(
          writes ? Fault::Kind::Overwritten : Fault::Kind::EarlyRead,
          "a register is used before the wait for the wgmma at " + warp.cluster.grid.program.describe(state.wgmma));
    }
    if (!writes && !state.is_written) return;
    state.fences = fences_;
    state.user = warp.running;
  };
  if (instruction.use == Instruction::Use::Renames) {
    const State from = states_[instruction.reads[0]];
    if (from.group <= finished_) use(instruction.writes[0], true);
    states_[instruction.writes[0]] = from;
    return;
  }
  for (const Reg reg : instruction.reads) use(reg, false);
  for (const Reg reg : instruction.writes) use(reg, true);
}

void WgmmaRegisters::lend(const Warp& warp, const std::vector<Reg>& registers, bool is_written, uint32_t group) {
  const Grid& grid = warp.cluster.grid;
  if (fences_ == 0) warp.fail(Fault::Kind::MissingFence, "no wgmma.fence comes before the first wgmma");
  for (const Reg reg : registers) {
    State& state = states_[reg];
    if (state.group > finished_ && state.is_written != is_written) {
      warp.fail(is_written ? Fault::Kind::Overwritten : Fault::Kind::EarlyRead,
                "a register is used before the wait for the wgmma at " + grid.program.describe(state.wgmma));
    }
    if (state.fences == fences_) {
      warp.fail(Fault::Kind::MissingFence,
                "no wgmma.fence comes after the use of a wgmma's register at " + grid.program.describe(state.user));
    }
    if (is_written && state.fences_at_wgmma == fences_ && state.registers != registers.size()) {
      warp.fail(Fault::Kind::MissingFence,
                "no wgmma.fence comes after the wgmma of another shape at " + grid.program.describe(state.wgmma));
    }
    state.fences_at_wgmma = fences_;
    state.registers = registers.size();
    state.group = group;
    state.wgmma = warp.running;
    state.is_written = is_written;
  }
}

}  // namespace tw::emulator
