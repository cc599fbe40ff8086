#pragma once

#include <bit>

#include "runner/emulator/program.h"

namespace tw::emulator {

inline int first_lane(Lanes lanes) { return std::countr_zero(lanes); }
inline Lanes only(int lane) { return Lanes{1} << lane; }

/// The numbers of some lanes, for a range-based `for`.
struct Each {
  Lanes lanes;

  Each begin() const { return *this; }
  Each end() const { return {0}; }
  int operator*() const { return first_lane(lanes); }
  void operator++() { lanes &= lanes - 1; }
  bool operator==(const Each&) const = default;
};

/// Those of the lanes in which a predicate holds.
inline Lanes where(const Row& predicate, Lanes lanes, bool negated = false) {
  Lanes found = 0;
  for (int lane = 0; lane < kLanes; ++lane) found |= static_cast<Lanes>(predicate[lane] & 1) << lane;
  return (negated ? ~found : found) & lanes;
}

}  // namespace tw::emulator
