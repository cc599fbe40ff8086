#pragma once

#include "compiler/ir/stmt.h"

namespace tw::passes {

/// What a target can do on several lanes at once.
class VectorUnit {
 public:
  virtual ~VectorUnit() = default;

  /// Whether the operation at the root of this scalar expression has a vector form. For a Select, that is with a
  /// comparison of vectors as its condition.
  virtual bool computes(const ir::Expr& scalar, int lanes) const = 0;
  /// Whether a run of the buffer's elements can be loaded and stored at once. `aligned` tells whether the run
  /// provably starts at a multiple of its length.
  virtual bool moves(const ir::Buffer& buffer, int lanes, bool aligned) const = 0;
  /// Whether a loop with bounds checks should get a second copy without them, for where all lanes pass.
  virtual bool specializes_interior() const = 0;
  /// The mode of a loop that cannot be vectorized.
  virtual ir::LoopMode scalar_mode() const = 0;
};

/// Replaces each Vectorized loop, on flat buffers, by its body on vectors. What the unit cannot do is done lane by
/// lane.
ir::Launch vectorize(ir::Launch launch, const VectorUnit& unit);

}  // namespace tw::passes
