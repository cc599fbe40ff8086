#pragma once

#include "runner/emulator/decoder.h"

namespace tw::emulator {

/// What `atom`, `red`, `redux` and `cp.reduce` do to an old value.
enum class Reduction : uint8_t { Add, Min, Max, Increment, Decrement, And, Or, Xor, Exchange };

std::optional<Reduction> take_reduction(Decoder& decoder);

uint64_t reduce(Reduction reduction, const Type& type, uint64_t old, uint64_t value);

}  // namespace tw::emulator
