#pragma once

#include "compiler/ir/stmt.h"

namespace tw::cuda {

/// The mbarriers by which a producer and its consumers hand the slots of a ring to each other. A slot's `full` barrier
/// completes when its tiles have landed, and its `empty` barrier when every consumer warp of the cluster has let go.
class BarrierRing {
 public:
  /// Where one side stands. It goes on from loop to loop and from tile to tile.
  class Cursor {
   public:
    Cursor(const std::string& name, int stages, const Span& span);

    ir::Stmt start(int first_parity) const;
    ir::Expr slot() const;
    ir::Expr slot_before() const;
    ir::Expr parity() const;
    ir::Stmt advance() const;

    ir::Buffer state;

   private:
    ir::Expr number(int64_t value) const { return ir::index_constant(value, span_); }

    int stages_;
    Span span_;
  };

  BarrierRing(int stages, int cluster, const Span& span);

  ir::Stmt allocate() const;
  /// Every thread runs this, and then a barrier.
  ir::Stmt initialize(const ir::Expr& thread, int64_t consumer_threads) const;

  /// The producer waits until its slot is empty, and announces how many bytes will land in it.
  ir::Stmt claim(const ir::Expr& slot, int64_t bytes) const;
  ir::Expr full(const ir::Expr& slot) const;

  /// A consumer waits until its slot is full.
  ir::Stmt await(const ir::Expr& slot) const;
  ir::Stmt release(const ir::Expr& slot) const;

  ir::Buffer barriers;
  Cursor producer;
  Cursor consumer;

 private:
  ir::Expr empty(const ir::Expr& slot) const;

  int stages_;
  int cluster_;
  Span span_;
};

}  // namespace tw::cuda
