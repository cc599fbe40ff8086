#pragma once

#include "compiler/cuda/barrier_ring.h"
#include "compiler/cuda/rings.h"

namespace tw::cuda {

/// Tiles that TMA loads together, into the slots of one ring.
class Feed {
 public:
  struct Load {
    ir::Stmt copy;
    int loaders = 1;  ///< How many blocks of the cluster each load a part of it for all.
  };

  /// `place` is the block's along the cluster's axis. `plain_code` is the consumers' code less its warpgroup gemms.
  Feed(std::vector<Load> loads, int stages, ir::Expr place, const ir::Stmt& plain_code);

  /// For one thread: waits until the next slot is empty, and starts its loads.
  ir::Stmt fill() const;
  /// Hands a slot back. To later passes it counts as a write of the tiles.
  ir::Stmt release(const ir::Expr& slot) const;
  /// Whether `stmt` uses one of the tiles, as it does before `in_slot`.
  bool serves(const ir::Stmt& stmt) const;
  /// The rings' buffers, in the order of the loads.
  std::vector<ir::Buffer> buffers() const;

  BarrierRing ring;
  Rings tiles;

 private:
  ir::Stmt load_boxes(const Load& load, const ir::Expr& slot) const;

  std::vector<Load> loads_;
  ir::Expr place_;
  Span span_;
  bool is_read_plainly_;
};

/// `fill` for the thread that loads: the producer, or where there is none, one of the first warp.
ir::Stmt by_loader(const ir::Stmt& fill, bool has_producer, const ir::Expr& thread);

}  // namespace tw::cuda
