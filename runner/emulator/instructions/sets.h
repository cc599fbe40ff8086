#pragma once

#include "runner/emulator/decoder.h"

// The instructions, as the PTX ISA's chapter "Instruction Set" describes them. Each set is in the file of its name.
namespace tw::emulator {

/// By the part of the opcode before the modifiers. The longest name that fits counts.
using InstructionSet = std::map<std::string_view, Action (*)(Decoder&)>;

const InstructionSet& integers();
/// These go before those of the same name in `integers`, if the statement has a float type.
const InstructionSet& floats();
const InstructionSet& comparisons();
const InstructionSet& conversions();
const InstructionSet& control();
const InstructionSet& loads_and_stores();
const InstructionSet& shuffles();
const InstructionSet& barriers();
const InstructionSet& mbarriers();
const InstructionSet& copies();
const InstructionSet& bulk_copies();
const InstructionSet& warp_matrices();
const InstructionSet& warpgroup_matrices();

/// What a call of a function of the CUDA runtime does. Null if there is none of that name.
Action system_call(std::string_view name, const std::vector<Slot>& arguments);

using Wide = __int128;

/// The integer that a register holds, signed or not.
inline Wide value_of(const Type& type, uint64_t bits) {
  return type.is_signed() ? Wide{static_cast<int64_t>(type.extend(bits))} : Wide{type.extend(bits)};
}

/// The instruction `d, a, b, c` that sets `d = function(a, b, c)` in each lane. Sources past `arity` are 0.
template <class Function>
Action in_each_lane(Decoder& decoder, size_t arity, const Type& type, Function function) {
  decoder.require(decoder.count() > arity);
  const Reg result = decoder.destination(0);
  std::array<Reg, 3> from{};
  for (size_t n = 0; n < from.size(); ++n) from[n] = n < arity ? decoder.source(n + 1, type) : decoder.rows.constant(0);
  return [=](Warp& warp, Lanes lanes) {
    const Row &a = warp[from[0]], &b = warp[from[1]], &c = warp[from[2]];
    Row& d = warp[result];
    for (const int lane : Each{lanes}) d[lane] = function(a[lane], b[lane], c[lane]);
  };
}

inline Action nothing() {
  return [](Warp&, Lanes) {};
}

}  // namespace tw::emulator
