#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tw::emulator {

/// Why the emulator stopped. `what()` starts with the reason, and names the lines of the kernel's source.
class Fault : public std::runtime_error {
 public:
  enum class Kind : uint8_t {
    UnknownInstruction,  ///< Or other PTX that the emulator cannot read.
    RefusedLaunch,
    RefusedTensorMap,
    OutOfBounds,
    Misaligned,
    EarlyRead,    ///< Of what a copy or a wgmma may not have written yet.
    Overwritten,  ///< While a copy or a wgmma may still use it.
    MissingBarrier,
    MissingFence,
    Deadlock,
    ByteCount,
    RegisterBudget,
    EarlyExit,  ///< A block ends while something may still use its shared memory.
    Undefined,  ///< Any other breach of the manual's rules for an instruction.
    Trap,
    Assert,
  };

  Fault(Kind kind, const std::string& message);

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

/// A few words that hold no number, such as "missing barrier".
std::string_view reason(Fault::Kind kind);

}  // namespace tw::emulator
