#pragma once

#include "compiler/tile/intrinsic.h"

namespace tw::tile {

/// A nest of loops around one block, being rearranged. Loops are named by their variables.
/// A step that is not valid is a fault of the pass that asked for it, and throws std::logic_error.
class Schedule {
 public:
  /// Starts with one loop for each axis of the block.
  Schedule(Block block, Span span);

  /// The loops' variables, outermost first.
  std::vector<ir::Expr> loops() const;
  int64_t extent(const ir::Expr& loop) const { return loops_[position(loop)].extent; }

  struct Halves {
    ir::Expr outer;
    ir::Expr inner;
  };
  /// Replaces a loop by two. The inner one has `factor` iterations, which must divide the extent.
  Halves split(const ir::Expr& loop, int64_t factor);
  /// Keeps the first `count` iterations of a loop, and returns the schedule of the others.
  Schedule cut(const ir::Expr& loop, int64_t count);
  /// Keeps `count` iterations of a loop, from `first` on.
  void narrow(const ir::Expr& loop, const ir::Expr& first, int64_t count);
  /// Puts all the loops in this order.
  void reorder(const std::vector<ir::Expr>& order);
  void set_mode(const ir::Expr& loop, ir::LoopMode mode) { loops_[position(loop)].mode = mode; }
  /// Removes a loop whose iterations are run by different threads, each of which runs iteration `value`.
  void bind(const ir::Expr& loop, const ir::Expr& value);
  /// Replaces the innermost loops, one for each axis of the block and in their order, by the intrinsic.
  void tensorize(const TensorIntrin& intrinsic);

  /// The nest as IR. `beside` is put in the innermost loop, before the block.
  ir::Stmt finish(const ir::Stmt& beside = {}) const;

 private:
  struct Loop {
    ir::Expr var;
    int64_t extent;
    ir::LoopMode mode = ir::LoopMode::Serial;
  };

  size_t position(const ir::Expr& loop) const;
  void replace(const ir::Expr& loop, const ir::Expr& value);

  std::vector<Loop> loops_;
  BlockRealize realize_;
  Span span_;
};

}  // namespace tw::tile
