#pragma once

#include <cstddef>
#include <vector>

namespace tw::tuner {

/// Keeps the first half of `most` as they are ranked, and an even sample of the rest.
template <class Item>
void thin_out(std::vector<Item>& ranked, size_t most) {
  if (ranked.size() <= most) return;
  const size_t half = most / 2;
  for (size_t at = half; at < most; ++at) ranked[at] = ranked[half + (at - half) * (ranked.size() - half) / half];
  ranked.resize(most);
}

}  // namespace tw::tuner
