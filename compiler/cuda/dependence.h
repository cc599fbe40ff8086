#pragma once

#include <bitset>
#include <unordered_map>

#include "compiler/tile/effects.h"

namespace tw::cuda {

/// What the values of a launch's expressions may vary with.
class Dependence {
 public:
  /// Bit `a` stands for the block's place along axis `a` of the grid.
  using Causes = std::bitset<4>;
  /// The thread, or memory that the launch may write: whatever a thread that runs ahead cannot work out for itself.
  static constexpr size_t kProgress = 3;

  /// Whether a value may differ between neighbours along the axis.
  static bool varies_along(const Causes& causes, size_t axis) { return causes[axis] || causes[kProgress]; }

  explicit Dependence(const ir::Launch& launch);

  Causes of(const ir::Expr& expr) const;
  Causes of(const std::vector<ir::Expr>& exprs) const;

 private:
  /// Apart from its operands.
  Causes of_node(const ir::Expr& expr) const;

  tile::Effects effects_;
  /// A loop's counter is not here: it varies with nothing but the loop's extent, which is judged apart.
  std::unordered_map<ir::Expr, Causes, ir::ByIdentity> variables_;
  /// The local buffers that only outermost scalar code writes, which any thread can repeat.
  std::unordered_map<ir::Buffer, Causes> scalars_;
};

}  // namespace tw::cuda
