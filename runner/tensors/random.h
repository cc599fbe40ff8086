#pragma once

#include <cstdint>

namespace tw::tensors {

/// The SplitMix64 mixer: a one-to-one map under which neighbouring numbers look unrelated.
constexpr uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

/// Random numbers that are the same with every standard library, which those of <random>'s distributions are not.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(scramble(seed)) {}

  uint64_t bits() { return scramble(state_ += 0x9E3779B97F4A7C15); }
  int64_t below(int64_t limit) { return static_cast<int64_t>(bits() % limit); }
  /// Uniform from -1 to 1.
  double symmetric() { return static_cast<double>(static_cast<int64_t>(bits())) * 0x1p-63; }

 private:
  uint64_t state_;
};

}  // namespace tw::tensors
