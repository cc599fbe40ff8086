#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace tw::check {

/// Yields every block of a grid once, those most worth sampling first: the far corner, which is ragged on every side,
/// the other corners, a block in the middle of each far edge, and then the rest, scattered.
class BlockOrder {
 public:
  explicit BlockOrder(const std::vector<int64_t>& grid);

  std::optional<int64_t> next();
  /// Whether the corners, the edges and two scattered blocks, or else all blocks, have been yielded.
  bool has_covered_all_kinds() const;

 private:
  int64_t total_;
  int64_t stride_;
  int64_t position_ = 0;
  int64_t yielded_ = 0;
  std::vector<int64_t> special_;
};

}  // namespace tw::check
