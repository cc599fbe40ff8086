#include "compiler/cuda/barrier_ring.h"

#include <fmt/core.h>

#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"

namespace tw::cuda {

using ir::Expr;
using ir::Stmt;

BarrierRing::Cursor::Cursor(const std::string& name, int stages, const Span& span)
    : state(ir::make_buffer(name, ir::kInt32, {2}, ir::Scope::Local, span)), stages_(stages), span_(span) {}

Stmt BarrierRing::Cursor::start(int first_parity) const {
  return ir::seq({{ir::Store{state, {number(0)}, number(0)}, span_},
                  {ir::Store{state, {number(1)}, number(first_parity)}, span_}});
}

Expr BarrierRing::Cursor::slot() const { return load(state, {number(0)}, span_); }

Expr BarrierRing::Cursor::slot_before() const { return select(equals(slot(), 0), number(stages_ - 1), slot() - 1); }

Expr BarrierRing::Cursor::parity() const { return load(state, {number(1)}, span_); }

Stmt BarrierRing::Cursor::advance() const {
  const Expr wraps = equals(slot(), stages_ - 1);
  const Expr flipped = binary(ir::Op::BitXor, parity(), number(1));
  return ir::seq({{ir::Store{state, {number(1)}, select(wraps, flipped, parity())}, span_},
                  {ir::Store{state, {number(0)}, select(wraps, number(0), slot() + 1)}, span_}});
}

BarrierRing::BarrierRing(int stages, int cluster, const Span& span)
    : barriers(ir::make_buffer("barriers", ir::kInt64, {2 * int64_t{stages}}, ir::Scope::Shared, span)),
      producer("filling", stages, span),
      consumer("reading", stages, span),
      stages_(stages),
      cluster_(cluster),
      span_(span) {}

Stmt BarrierRing::allocate() const {
  return ir::seq(
      {{ir::Allocate{barriers}, span_}, {ir::Allocate{producer.state}, span_}, {ir::Allocate{consumer.state}, span_}});
}

Stmt BarrierRing::initialize(const Expr& thread, int64_t consumer_threads) const {
  const Expr slot = ir::variable("slot", ir::kInt32, span_);
  const auto expecting = [&](const Expr& barrier, int64_t arrivals) {
    return ir::call_statement("tw_mbarrier_init", {barrier, ir::index_constant(arrivals, span_)}, span_);
  };
  const Stmt both =
      ir::seq({expecting(full(slot), 1), expecting(empty(slot), consumer_threads / kWarpSize * cluster_)});
  const Stmt all = ir::seq(
      {loop(slot, stages_, both, ir::LoopMode::Unrolled), ir::call_statement("tw_fence_mbarrier_init", {}, span_)});
  // A wait for parity 1 passes at once on a new barrier, so the producer finds every slot empty.
  return ir::seq({guarded(equals(thread, 0), all), producer.start(1), consumer.start(0)});
}

Expr BarrierRing::full(const Expr& slot) const { return address(barriers, {slot}, span_); }

Expr BarrierRing::empty(const Expr& slot) const { return address(barriers, {slot + stages_}, span_); }

Stmt BarrierRing::claim(const Expr& slot, int64_t bytes) const {
  return ir::seq({ir::call_statement("tw_mbarrier_wait", {empty(slot), producer.parity()}, span_),
                  ir::call_statement("tw_mbarrier_expect", {full(slot), ir::index_constant(bytes, span_)}, span_)});
}

Stmt BarrierRing::await(const Expr& slot) const {
  return marked(kSignalMark, ir::call_statement("tw_mbarrier_wait", {full(slot), consumer.parity()}, span_), span_);
}

Stmt BarrierRing::release(const Expr& slot) const {
  return marked(kSignalMark, ir::call_statement(fmt::format("tw_mbarrier_release<{}>", cluster_), {empty(slot)}, span_),
                span_);
}

}  // namespace tw::cuda
