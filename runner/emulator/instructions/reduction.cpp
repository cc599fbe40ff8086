#include "runner/emulator/instructions/reduction.h"

#include <cmath>

namespace tw::emulator {

std::optional<Reduction> take_reduction(Decoder& decoder) {
  constexpr std::array kNames = {"add", "min", "max", "inc", "dec", "and", "or", "xor", "exch"};
  for (size_t index = 0; index < kNames.size(); ++index) {
    if (decoder.take(kNames[index])) return static_cast<Reduction>(index);
  }
  return std::nullopt;
}

uint64_t reduce(Reduction reduction, const Type& type, uint64_t old, uint64_t value) {
  if (type.is_float()) {
    uint64_t result = 0;
    for (int element = 0; element < type.elements; ++element) {
      const double a = type.decode(old, element), b = type.decode(value, element);
      const double number = reduction == Reduction::Add   ? a + b
                            : reduction == Reduction::Min ? std::fmin(a, b)
                                                          : std::fmax(a, b);
      result |= type.encode(number) << type.bits * element;
    }
    return result;
  }
  old = type.extend(old), value = type.extend(value);
  const bool is_less = type.is_signed() ? static_cast<int64_t>(old) < static_cast<int64_t>(value) : old < value;
  switch (reduction) {
    case Reduction::Add: return old + value;
    case Reduction::Min: return is_less ? old : value;
    case Reduction::Max: return is_less ? value : old;
    case Reduction::Increment: return is_less ? old + 1 : 0;
    case Reduction::Decrement: return old == 0 || old > value ? value : old - 1;
    case Reduction::And: return old & value;
    case Reduction::Or: return old | value;
    case Reduction::Xor: return old ^ value;
    default: return value;
  }
}

}  // namespace tw::emulator
