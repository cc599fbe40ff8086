#include <algorithm>
#include <cmath>

#include "runner/emulator/instructions/sets.h"

namespace tw::emulator {
namespace {

uint64_t clamped(const Type& type, Wide value) {
  const Wide most = (Wide{1} << (type.is_signed() ? type.bits - 1 : type.bits)) - 1;
  return static_cast<uint64_t>(std::clamp<Wide>(value, type.is_signed() ? -most - 1 : 0, most));
}

/// A double that any narrower float rounds as it would the integer: its last bit says whether bits were dropped.
double sticky(Wide value) {
  const auto size = static_cast<uint64_t>(value < 0 ? -value : value);
  const uint64_t dropped = (uint64_t{1} << std::max(0, 11 - std::countl_zero(size))) - 1;
  const auto kept = static_cast<double>((size & ~dropped) | ((size & dropped) != 0 ? dropped + 1 : 0));
  return value < 0 ? -kept : kept;
}

Action from_integer(Decoder& decoder, const Type& to, const Type& from) {
  if (!to.is_float()) {
    return in_each_lane(decoder, 1, from, [=, saturates = decoder.take("sat")](uint64_t a, uint64_t, uint64_t) {
      return saturates ? clamped(to, value_of(from, a)) : to.extend(from.extend(a));
    });
  }
  const Rounding rounding = decoder.take_rounding().value_or(Rounding::NearestEven);
  decoder.take("ftz");
  decoder.require(to != kF64 || from.bits < 64 || rounding == Rounding::NearestEven);
  return in_each_lane(decoder, 1, from, [=](uint64_t a, uint64_t, uint64_t) {
    return to.encode(to == kF64 ? from.decode(a) : sticky(value_of(from, a)), rounding);
  });
}

using Rounder = double (*)(double);

Rounder take_rounder(Decoder& decoder) {
  if (decoder.take("rni")) return std::nearbyint;
  if (decoder.take("rzi")) return std::trunc;
  if (decoder.take("rmi")) return std::floor;
  if (decoder.take("rpi")) return std::ceil;
  return [](double value) { return value; };
}

Action convert(Decoder& decoder) {
  const Type to = decoder.take_type();
  const Type from = decoder.take_type();
  if (!from.is_float()) return from_integer(decoder, to, from);

  const Rounding rounding = decoder.take_rounding().value_or(Rounding::NearestEven);
  const Rounder rounder = take_rounder(decoder);
  const bool flushes = decoder.take("ftz");
  const bool saturates = decoder.take("sat");
  const bool stays_finite = decoder.take("satfinite");
  const bool rectifies = decoder.take("relu");
  const auto one = [=](double value) -> uint64_t {
    value = rounder(flushes && from == kF32 ? from.flush(value) : value);
    if (!to.is_float()) {
      if (std::isnan(value)) return from == kF64 || to.bits == 64 ? uint64_t{1} << (to.bits - 1) : 0;
      return clamped(to, static_cast<Wide>(std::clamp(value, -0x1p65, 0x1p65)));
    }
    if (saturates) value = value > 0 ? std::min(value, 1.0) : 0;
    if (rectifies && std::signbit(value) && !std::isnan(value)) value = 0;
    const uint64_t bits = to.encode(value, rounding, stays_finite);
    return flushes && to == kF32 ? to.encode(to.flush(to.decode(bits))) : bits;
  };
  // Of two sources, the first lands in the upper half.
  const bool has_two = to.elements > from.elements;
  return in_each_lane(decoder, has_two ? 2 : 1, from, [=](uint64_t a, uint64_t b, uint64_t) {
    if (to.elements == 1) return one(from.decode(a));
    return one(from.decode(a, has_two ? 0 : 1)) << to.bits | one(from.decode(has_two ? b : a));
  });
}

Action pack(Decoder& decoder, const Type& type) {
  const std::vector<Reg> parts = decoder.sources(decoder.operand(1));
  decoder.require(!parts.empty() && std::ssize(parts) <= type.bytes());
  const Type part{Type::Kind::Bits, type.bits / static_cast<int>(parts.size())};
  return [=, to = decoder.destination(0)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) {
      uint64_t whole = 0;
      for (size_t n = 0; n < parts.size(); ++n) whole |= part.extend(warp[parts[n]][lane]) << n * part.bits;
      warp[to][lane] = whole;
    }
  };
}

Action unpack(Decoder& decoder, const Type& type) {
  const std::vector<Reg> parts = decoder.destinations(decoder.operand(0));
  return [=, from = decoder.source(1)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) {
      const uint64_t whole = warp[from][lane];
      for (size_t n = 0; n < parts.size(); ++n) warp[parts[n]][lane] = whole >> n * type.bits / parts.size();
    }
  };
}

/// The instruction `d, a + offset`, with that much more added.
Action move_address(Decoder& decoder, uint64_t more) {
  return [=, to = decoder.destination(0), from = decoder.address(1)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) warp[to][lane] = from.of(warp, lane) + more;
  };
}

Action move(Decoder& decoder) {
  const Type type = decoder.take_type();
  const Term& source = decoder.operand(1);
  if (source.kind == Term::Kind::Vector) return pack(decoder, type);
  if (decoder.operand(0).kind == Term::Kind::Vector) return unpack(decoder, type);
  if (source.kind == Term::Kind::Name && source.value != 0) return move_address(decoder, 0);
  if (decoder.is_register(source) && decoder.is_register(decoder.operand(0)))
    decoder.instruction.use = Instruction::Use::Renames;
  return [to = decoder.destination(0), from = decoder.source(1, type)](Warp& warp, Lanes lanes) {
    if (lanes == kAllLanes) {
      warp[to] = warp[from];
    } else {
      for (const int lane : Each{lanes}) warp[to][lane] = warp[from][lane];
    }
  };
}

Action convert_address(Decoder& decoder) {
  decoder.require(decoder.take("u64"));
  const uint64_t window = window_of(decoder.take_space());
  const bool leaves_window = decoder.take("to");
  if (window != kParamWindow || leaves_window) return move_address(decoder, leaves_window ? -window : window);
  return [to = decoder.destination(0), from = decoder.address(1)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) warp[to][lane] = kParamWindow + from.of(warp, lane) % kWindowBytes;
  };
}

Action map_to_block(Decoder& decoder) {
  const Space space = decoder.take_space();
  decoder.take_type();
  return
      [=, to = decoder.destination(0), from = decoder.address(1), rank = decoder.source(2)](Warp& warp, Lanes lanes) {
        for (const int lane : Each{lanes}) {
          const uint64_t window = space == Space::Generic ? kSharedWindow : 0;
          warp[to][lane] = window + in_block(from.of(warp, lane), static_cast<uint8_t>(warp[rank][lane]));
        }
      };
}

Action is_in_space(Decoder& decoder) {
  const uint64_t window = window_of(decoder.take_space());
  return in_each_lane(decoder, 1, kU64,
                      [=](uint64_t a, uint64_t, uint64_t) { return a / kSharedWindow == window / kSharedWindow; });
}

}  // namespace

const InstructionSet& conversions() {
  static const InstructionSet set = {
      {"cvt", convert}, {"mov", move}, {"cvta", convert_address}, {"mapa", map_to_block}, {"isspacep", is_in_space}};
  return set;
}

}  // namespace tw::emulator
