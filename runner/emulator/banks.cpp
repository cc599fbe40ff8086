#include "runner/emulator/banks.h"

#include <algorithm>
#include <span>

namespace tw::emulator {
namespace {

constexpr uint32_t kBanks = 32;
constexpr uint32_t kWordBytes = 4;

int most_in_one_bank(std::span<uint32_t> words) {
  std::ranges::sort(words);
  std::array<int, kBanks> counts{};
  for (const uint32_t word : words.first(words.size() - std::ranges::unique(words).size())) ++counts[word % kBanks];
  return std::ranges::max(counts);
}

}  // namespace

void BankCounter::add_shared(int lane, const Place& place) {
  const int phase = lane * static_cast<int>(std::max<size_t>(place.bytes, kWordBytes)) / int{kBanks * kWordBytes};
  if (phase != phase_) end_phase();
  phase_ = phase;
  const uint32_t word = static_cast<uint32_t>(place.address) / kWordBytes;
  if (size_ > 0 && words_[size_ - 1] == word) return;
  words_[size_++] = word;
  const uint32_t bank = uint32_t{1} << word % kBanks;
  shares_a_bank_ |= (banks_used_ & bank) != 0;
  banks_used_ |= bank;
}

void BankCounter::end_phase() {
  if (size_ == 0) return;
  BankUse& use = warp_.cluster.grid.bank_uses[warp_.running];
  ++use.phases;
  if (shares_a_bank_) use.conflicts += most_in_one_bank(std::span(words_).first(size_)) - 1;
  size_ = 0;
  banks_used_ = 0;
  shares_a_bank_ = false;
}

}  // namespace tw::emulator
