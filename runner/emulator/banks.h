#pragma once

#include <array>
#include <cstdint>

#include "runner/emulator/memory.h"

namespace tw::emulator {

/// Counts the phases and bank conflicts of the running instruction's accesses to its own block's shared memory.
///
/// CUDA programming guide, "Shared Memory": there are 32 banks of 4 bytes. A phase serves as many lanes as can fill
/// them, so 32, 16 or 8. It is repeated for each further word that it needs of one bank, and lanes share a word for
/// nothing.
class BankCounter {
 public:
  explicit BankCounter(Warp& warp) : warp_(warp) {}
  BankCounter(const BankCounter&) = delete;
  BankCounter& operator=(const BankCounter&) = delete;
  ~BankCounter() { end_phase(); }

  /// The lanes ascend, and their places have one size and are aligned to it. Rows of matrices count as lanes.
  void add(int lane, const Place& place) {
    if (place.block == &warp_.block) add_shared(lane, place);
  }

 private:
  void add_shared(int lane, const Place& place);
  void end_phase();

  Warp& warp_;
  int phase_ = 0;
  int size_ = 0;
  uint32_t banks_used_ = 0;
  bool shares_a_bank_ = false;
  std::array<uint32_t, kLanes> words_;  ///< The first of each access. Two that start in different banks share none.
};

}  // namespace tw::emulator
