#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "runner/reference/program.h"

namespace tw::reference {

/// The indices from `first` to below `last`.
struct Range {
  int64_t first = 0;
  int64_t last = 0;

  int64_t size() const { return last > first ? last - first : 0; }
};

/// A box of indices. It has a fixed size because millions are made; axes past a buffer's own are unused.
struct Bounds {
  static constexpr size_t kMaxRank = 8;

  size_t rank = 0;
  std::array<Range, kMaxRank> axes;

  int64_t volume() const;
  bool empty() const { return volume() == 0; }
};

/// Remembers which part of each tile holds data, the rest being zeros that came from outside a tensor.
class PaddingMap {
 public:
  explicit PaddingMap(const Program& program) : program_(program), patches_(program.buffers.size()) {}

  /// The part of a box in a buffer that is not known to be padding.
  Bounds data_in(int buffer, Bounds box) const;

  /// `box` of a tile was overwritten, and only `data` of it with data.
  void record(int buffer, const Bounds& box, const Bounds& data);
  void forget(int buffer, const Bounds& box);
  void forget(int buffer) { patches_[buffer].clear(); }

 private:
  struct Patch {
    Bounds box;
    Bounds data;
  };

  const Program& program_;
  std::vector<std::vector<Patch>> patches_;
};

}  // namespace tw::reference
