#include "compiler/language/warps.h"

#include <fmt/core.h>

#include <algorithm>
#include "compiler/ir/integer.h"
#include "compiler/language/buffers.h"
#include "compiler/language/operands.h"
#include "compiler/language/thread_loops.h"
#include "compiler/python/containers.h"

namespace tw::language {
namespace {

using ir::Expr;
using ir::Op;

constexpr int64_t kWarp = 32;

LaunchState& launch_of(Call& c) {
  KernelState* kernel = tracer_of(c.py).kernel;
  if (!kernel || !kernel->launch) c.py.fail(c.callee.name + " must stand inside 'with T.Kernel(...)'");
  return *kernel->launch;
}

LaunchState& by_thread(Call& c) {
  LaunchState& launch = launch_of(c);
  if (builder_of(c.py).is_inside(Builder::Block::Parallel) || tracer_of(c.py).kernel->open_bindings > 0) {
    c.py.fail(c.callee.name + " cannot stand inside T.Parallel or T.thread_binding", "use the loop's own indices");
  }
  launch.is_by_thread = true;
  return launch;
}

Expr flat_thread(const LaunchState& launch) {
  const std::vector<Expr>& vars = launch.thread_vars;
  return (vars[2] * launch.threads[1] + vars[1]) * launch.threads[0] + vars[0];
}

Value thread_index(Call& c, size_t axis) { return scalar(c.py, by_thread(c).thread_vars[axis]); }
Value thread_extent(Call& c, size_t axis) { return launch_of(c).threads[axis]; }
Value block_index(Call& c, size_t axis) {
  return axis < launch_of(c).grid.size() ? scalar(c.py, launch_of(c).block_vars[axis]) : 0;
}
Value block_extent(Call& c, size_t axis) { return axis < launch_of(c).grid.size() ? launch_of(c).grid[axis] : 1; }

template <Value (*kOf)(Call&, size_t)>
Value along_one(Call& c) {
  const int64_t axis = c.integer("dim", 0);
  if (axis < 0 || axis > 2) c.py.fail(fmt::format("{} must be 0, 1 or 2, not {}", c.role("dim"), axis));
  return kOf(c, axis);
}

template <Value (*kOf)(Call&, size_t)>
Value along_all(Call& c) {
  return c.py.list({kOf(c, 0), kOf(c, 1), kOf(c, 2)});
}

int64_t width_of(Call& c, std::string_view parameter) {
  const int64_t width = c.integer(parameter, kWarp);
  if (width < 1 || kWarp % width != 0)
    c.py.fail(fmt::format("{} must be a power of two up to 32, not {}", c.role(parameter), width));
  return width;
}

template <Op kOp>
Value place_in_warp(Call& c) {
  return scalar(c.py, binary(kOp, flat_thread(by_thread(c)), expr_of(c.py, width_of(c, "warp_size"))));
}

/// A value of every thread, in a tile where all can read it.
class Exchange {
 public:
  Exchange(Call& c, const Expr& value)
      : thread(flat_thread(by_thread(c))),
        threads(ir::product(launch_of(c).threads)),
        py_(c.py),
        tile_(allocate("lanes", value->type, ir::round_up(threads, kWarp), ir::Scope::Shared)) {
    builder_of(py_).emit(ir::Store{tile_, {thread}, value});
    builder_of(py_).emit(ir::Marked{std::string(kBarrierMark)});
  }

  Expr of(const Expr& other) const { return load(tile_, {other}, py_.here()); }
  Value fixed(const Expr& value) const {
    return scalar(py_, builder_of(py_).snapshot("exchanged", value), builder_of(py_).current_block());
  }

  /// Starts from `initial`, and has `add` take in each number below `count`.
  Value fold(const Expr& initial, int64_t count,
             const std::function<Expr(const Expr& total, const Expr& number)>& add) const {
    Builder& builder = builder_of(py_);
    const ir::Buffer total = allocate("total", initial->type, 1, ir::Scope::Local);
    const std::vector zero = {expr_of(py_, 0)};
    builder.emit(ir::Store{total, zero, initial});
    Expr number;
    const ir::Stmt body = builder.collect(Builder::Block::Loop, [&] {
      number = builder.counter("other", ir::kInt32);
      builder.emit(ir::Store{total, zero, cast(initial->type, add(load(total, zero, py_.here()), number))});
    });
    builder.emit(ir::loop(number, count, body));
    return fixed(load(total, zero, py_.here()));
  }

  const Expr thread;
  const int64_t threads;

 private:
  ir::Buffer allocate(const std::string& name, ir::Type type, int64_t size, ir::Scope scope) const {
    ir::Buffer buffer = ir::make_buffer(name, type, {size}, scope, py_.here());
    builder_of(py_).declare(buffer);
    builder_of(py_).emit(ir::Allocate{buffer});
    return buffer;
  }

  Interpreter& py_;
  ir::Buffer tile_;
};

enum class Shuffle : uint8_t { Index, Up, Down, Xor };

/// As in CUDA: a lane whose source lies past its group of `width`, or for Up before it, keeps its own value.
template <Shuffle kMode>
Value shuffle(Call& c) {
  const int64_t width = width_of(c, "width");
  const Expr given = cast(ir::kInt32, index_of(c.py,
                                               c[c.has("delta")  ? "delta"
                                                 : c.has("lane") ? "lane"
                                                                 : "srcLane"],
                                               "a lane"));
  const Expr amount = builder_of(c.py).snapshot("lane", given) % (kMode == Shuffle::Index ? width : kWarp);
  const Exchange exchange(c, expr_of(c.py, c["value"]));
  const Expr& own = exchange.thread;
  const Expr first = own - own % width;
  const Expr source = kMode == Shuffle::Index ? first + amount
                      : kMode == Shuffle::Xor ? binary(Op::BitXor, own, amount)
                      : kMode == Shuffle::Up  ? own - amount
                                              : own + amount;
  const Expr is_valid = kMode == Shuffle::Up ? binary(Op::Le, first, source) : less(source, first + width);
  return exchange.fixed(exchange.of(select(is_valid, source, own)));
}

template <Op kOp>
Value reduce_in_warp(Call& c) {
  const Exchange exchange(c, expr_of(c.py, c["value"]));
  const Expr first = exchange.thread - exchange.thread % kWarp;
  return exchange.fold(exchange.of(first), kWarp - 1, [&](const Expr& total, const Expr& number) {
    const Expr other = first + number + 1;
    const Value combined = combine(c.py, kOp, scalar(c.py, total), scalar(c.py, exchange.of(other)));
    return select(less(other, exchange.threads), expr_of(c.py, combined, total->type), total);
  });
}

enum class Vote : uint8_t { Ballot, Any, All, Count };

/// All is true where no thread objects.
Value verdict(Call& c, Vote vote, Value tally) {
  if (vote == Vote::Ballot || vote == Vote::Count) return tally;
  return scalar(c.py, expr_of(c.py, combine(c.py, vote == Vote::Any ? Op::Ne : Op::Eq, tally, 0), ir::kInt32));
}

Expr voice(Call& c, Vote vote, ir::Type type) {
  const Expr holds = expr_of(c.py, c["predicate"], ir::kBool);
  return cast(type, vote == Vote::All ? unary(Op::Not, holds) : holds);
}

template <Vote kVote>
Value vote_in_warp(Call& c) {
  constexpr ir::Type kMask{ir::Type::Code::UInt, 32};
  const Exchange exchange(c, voice(c, kVote, kMask));
  const Expr first = exchange.thread - exchange.thread % kWarp;
  const Value votes = exchange.fold(expr_of(c.py, 0, kMask), kWarp, [&](const Expr& total, const Expr& lane) {
    const Expr bit = binary(Op::Shl, exchange.of(first + lane), cast(kMask, lane));
    return select(less(first + lane, exchange.threads), binary(Op::BitOr, total, bit), total);
  });
  return verdict(
      c, kVote,
      c["mask"].is_none() ? votes : combine(c.py, Op::BitAnd, votes, scalar(c.py, expr_of(c.py, c["mask"], kMask))));
}

template <Vote kVote>
Value vote_in_block(Call& c) {
  const Exchange exchange(c, voice(c, kVote, ir::kInt32));
  const auto add = [&](const Expr& total, const Expr& other) { return total + exchange.of(other); };
  return verdict(c, kVote, exchange.fold(expr_of(c.py, 0), exchange.threads, add));
}

Value reduce_across_threads(Call& c) {
  const LaunchState& launch = by_thread(c);
  const Value reducer = launch.reducer;
  if (reducer.is_none())
    c.py.fail(c.callee.name + " must stand inside 'with T.attr(T.comm_reducer(...), \"reduce_scope\", ...)'");
  const size_t axis =
      std::ranges::find(launch.thread_vars, builder_of(c.py).written_out(expr_of(c.py, c["thread_index"]))) -
      launch.thread_vars.begin();
  if (axis == launch.thread_vars.size() || c.integer("n") != 1 || !c.flag("pred")) {
    c.py.fail(c.callee.name + " is supported for one value, a true predicate and an index from T.get_thread_binding");
  }
  const Operand result = operand_of(c, "out");
  const Exchange exchange(c, expr_of(c.py, c["value"]));
  const int64_t stride = ir::product({launch.threads.begin(), launch.threads.begin() + static_cast<ptrdiff_t>(axis)});
  const Expr first = exchange.thread - launch.thread_vars[axis] * stride;
  const Value total =
      exchange.fold(exchange.of(first), launch.threads[axis] - 1, [&](const Expr& so_far, const Expr& number) {
        return expr_of(
            c.py,
            c.py.call(reducer, {{scalar(c.py, so_far), scalar(c.py, exchange.of(first + (number + 1) * stride))}}));
      });
  return operation(c.py, ir::Store{result.buffer, result.starts, expr_of(c.py, total, result.buffer->type)});
}

constexpr Builtin kWarpNames[] = {
    {"get_thread_binding", "dim?", along_one<thread_index>},
    {"get_thread_extent", "dim?", along_one<thread_extent>},
    {"get_block_binding", "dim?", along_one<block_index>},
    {"get_block_extent", "dim?", along_one<block_extent>},
    {"get_thread_bindings", "", along_all<thread_index>},
    {"get_thread_extents", "", along_all<thread_extent>},
    {"get_block_bindings", "", along_all<block_index>},
    {"get_block_extents", "", along_all<block_extent>},
    {"get_lane_idx", "warp_size?", place_in_warp<Op::FloorMod>},
    {"get_warp_idx", "warp_size?", place_in_warp<Op::FloorDiv>},
    {"get_warp_idx_sync", "warp_size?", place_in_warp<Op::FloorDiv>},
    {"shfl_sync", "value srcLane width? mask?", shuffle<Shuffle::Index>},
    {"tvm_warp_shuffle", "mask value lane width warp_size", shuffle<Shuffle::Index>},
    {"shfl_up", "value delta width? mask?", shuffle<Shuffle::Up>},
    {"shfl_down", "value delta width? mask?", shuffle<Shuffle::Down>},
    {"shfl_xor", "value delta width? mask?", shuffle<Shuffle::Xor>},
    {"warp_reduce_sum", "value", reduce_in_warp<Op::Add>},
    {"warp_reduce_max", "value", reduce_in_warp<Op::Max>},
    {"warp_reduce_min", "value", reduce_in_warp<Op::Min>},
    {"warp_reduce_bitand", "value", reduce_in_warp<Op::BitAnd>},
    {"warp_reduce_bitor", "value", reduce_in_warp<Op::BitOr>},
    {"ballot", "predicate", vote_in_warp<Vote::Ballot>},
    {"ballot_sync", "predicate mask?", vote_in_warp<Vote::Ballot>},
    {"any_sync", "predicate mask?", vote_in_warp<Vote::Any>},
    {"all_sync", "predicate mask?", vote_in_warp<Vote::All>},
    {"syncthreads_count", "predicate", vote_in_block<Vote::Count>},
    {"syncthreads_or", "predicate", vote_in_block<Vote::Any>},
    {"syncthreads_and", "predicate", vote_in_block<Vote::All>},
    {"comm_reducer", "fn identities", [](Call& c) { return c["fn"]; }},
    {"attr", "node key value",
     [](Call& c) -> Value { return c.py.make<Attribute>(c.text("key") == "reduce_scope" ? c["node"] : Value()); }},
    {"tvm_thread_allreduce", "n value pred out thread_index * dtype?", reduce_across_threads},
    {"evaluate", "e", [](Call& c) { return c["e"]; }},
};

}  // namespace

std::span<const Builtin> warp_names() { return kWarpNames; }

}  // namespace tw::language
