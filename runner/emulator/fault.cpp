#include "runner/emulator/fault.h"

namespace tw::emulator {

Fault::Fault(Kind kind, const std::string& message)
    : std::runtime_error(std::string(reason(kind)) + ": " + message), kind_(kind) {}

std::string_view reason(Fault::Kind kind) {
  using enum Fault::Kind;
  switch (kind) {
    case UnknownInstruction: return "unknown instruction";
    case RefusedLaunch: return "refused launch";
    case RefusedTensorMap: return "refused tensor map";
    case OutOfBounds: return "out of bounds";
    case Misaligned: return "misaligned access";
    case EarlyRead: return "read before wait";
    case Overwritten: return "overwritten in use";
    case MissingBarrier: return "missing barrier";
    case MissingFence: return "missing fence";
    case Deadlock: return "deadlock";
    case ByteCount: return "wrong byte count";
    case RegisterBudget: return "register budget";
    case EarlyExit: return "early exit";
    case Undefined: return "undefined behaviour";
    case Trap: return "trap";
    case Assert: return "failed assert";
  }
  throw std::logic_error("unknown kind of fault");
}

}  // namespace tw::emulator
