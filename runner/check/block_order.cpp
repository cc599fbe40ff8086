#include "runner/check/block_order.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/integer.h"

namespace tw::check {

BlockOrder::BlockOrder(const std::vector<int64_t>& grid) : total_(ir::product(grid)) {
  // Steps of the golden ratio's share leave no large gap, however few are taken.
  stride_ = total_ * 618 / 1000 + 1;
  if (total_ == 0) return;
  while (std::gcd(stride_, total_) != 1) ++stride_;

  const auto add = [&](const auto& index_along) {
    int64_t block = 0;
    for (size_t axis = grid.size(); axis-- > 0;) block = block * grid[axis] + index_along(axis);
    if (std::count(special_.begin(), special_.end(), block) == 0) special_.push_back(block);
  };
  add([&](size_t axis) { return grid[axis] - 1; });
  for (unsigned corner = 0; corner < 1U << grid.size(); ++corner) {
    add([&](size_t axis) { return (corner >> axis & 1) != 0 ? grid[axis] - 1 : 0; });
  }
  for (size_t far = 0; far < grid.size(); ++far) {
    add([&](size_t axis) { return axis == far ? grid[axis] - 1 : grid[axis] / 2; });
  }
}

std::optional<int64_t> BlockOrder::next() {
  if (yielded_ == total_) return std::nullopt;
  if (yielded_ < std::ssize(special_)) return special_[yielded_++];
  ++yielded_;
  do {
    position_ = (position_ + stride_) % total_;
  } while (std::count(special_.begin(), special_.end(), position_) > 0);
  return position_;
}

bool BlockOrder::has_covered_all_kinds() const { return yielded_ >= std::min(total_, std::ssize(special_) + 2); }

}  // namespace tw::check
