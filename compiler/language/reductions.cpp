#include "compiler/language/reductions.h"

#include <fmt/core.h>

#include <cmath>

#include <utility>
#include "compiler/ir/integer.h"
#include "compiler/language/buffers.h"
#include "compiler/language/operands.h"
#include "compiler/language/storage.h"
#include "compiler/tile/elementwise.h"
#include "compiler/tile/reduction.h"

namespace tw::language {
namespace {

using ir::Expr;
using ir::Op;
using ir::Scope;
using ir::Stmt;
using Indices = std::vector<Expr>;

Op operation_named(Call& c, std::string_view name) {
  for (const Op op : {Op::Add, Op::Min, Op::Max, Op::BitAnd, Op::BitOr, Op::BitXor}) {
    if (tile::name_of(op) == name) return op;
  }
  c.py.fail(fmt::format("the reduction '{}' must be sum, max, min, bitand, bitor or bitxor", name));
}

void require_integers(Call& c, Op op, const ir::Buffer& result) {
  if (op == Op::Add || op == Op::Min || op == Op::Max || !result->type.is_float()) return;
  c.py.fail(fmt::format("the reduction '{}' needs integers, but '{}' is {}", tile::name_of(op), result->name,
                        to_string(result->type)));
}

tile::Region tile_of(Call& c, std::string_view parameter, bool may_be_local) {
  tile::Region region = region_of(c, operand_of(c, parameter));
  const Scope scope = region.buffer->scope;
  if (scope == Scope::Global || (scope == Scope::Local && !may_be_local)) {
    c.py.fail(fmt::format("{} must be shared or a fragment, but '{}' is {}", c.role(parameter), region.buffer->name,
                          scope_name(scope)),
              "T.copy it to a tile from T.alloc_fragment first");
  }
  return region;
}

int axis_of(Call& c, const tile::Region& region, int64_t fallback) {
  const int64_t rank = std::ssize(region.extents);
  const int64_t axis = c.integer("dim", fallback);
  if (axis < -rank || axis >= rank) {
    c.py.fail(fmt::format("'{}' has the shape {}, so it has no dim {}", region.buffer->name, shape_text(region.extents),
                          axis));
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

/// Collects an operation on whole buffers, and the copies to and from those that stand in for regions.
struct Steps {
  ir::Buffer allocate(const std::string& name, ir::Type type, const std::vector<int64_t>& shape, Scope scope) {
    ir::Buffer buffer = ir::make_buffer(name, type, shape, scope, span);
    stmts.emplace_back(ir::Allocate{buffer}, span);
    return buffer;
  }

  ir::Buffer copy_of(const tile::Region& region, ir::Type type) {
    ir::Buffer buffer = allocate(region.buffer->name + "_part", type, region.extents, region.buffer->scope);
    stmts.emplace_back(tile::Copy{region, tile::whole(buffer, span)}, span);
    return buffer;
  }

  void copy_back(const ir::Buffer& buffer, const tile::Region& region) {
    if (buffer != region.buffer) stmts.emplace_back(tile::Copy{tile::whole(buffer, span), region}, span);
  }

  Span span;
  std::vector<Stmt> stmts;
};

Stmt in_one_thread(const tile::Reduce& reduce, const Span& span) {
  std::vector<int64_t> lines = static_shape(reduce.source);
  const int64_t length = std::exchange(lines[reduce.axis], 1);
  const ir::Buffer total =
      ir::make_buffer("total", tile::accumulator_type(reduce.destination->type), {1}, Scope::Local, span);
  const Indices zero = {ir::index_constant(0, span)};
  const auto along = [&](Indices at) {
    const Expr step = at[reduce.axis] = ir::variable("step", ir::kInt32, span);
    const Stmt add(ir::Store{total, zero, binary(reduce.op, load(total, zero, span), reduced_term(reduce, at, span))},
                   span);
    return ir::seq({{ir::Allocate{total}, span},
                    {ir::Store{total, zero, tile::identity_of(reduce.op, total->type, span)}, span},
                    loop(step, length, add, ir::LoopMode::Unrolled),
                    store_total(reduce, at, load(total, zero, span), span)});
  };
  return tile::in_series(tile::parallel_loop(lines, span, along), ir::LoopMode::Unrolled);
}

/// The reduction, and beside it one that finds the lines with a NaN.
void keep_nans(const tile::Reduce& reduce, Steps& steps) {
  const Span& span = steps.span;
  const ir::Buffer& result = reduce.destination;
  const ir::Buffer flags = steps.allocate("is_nan", ir::kInt32, static_shape(reduce.source), Scope::Fragment);
  const ir::Buffer found = steps.allocate("has_nan", ir::kInt32, static_shape(result), Scope::Fragment);
  const auto flag_nans = [&](const ir::Buffer& to, const ir::Buffer& from) {
    steps.stmts.push_back(tile::parallel_loop(static_shape(to), span, [&](const Indices& at) {
      return Stmt(ir::Store{to, at, cast(ir::kInt32, binary(Op::Ne, load(from, at, span), load(from, at, span)))},
                  span);
    }));
  };
  flag_nans(flags, reduce.source);
  if (!reduce.clear) flag_nans(found, result);
  steps.stmts.emplace_back(tile::Reduce{flags, found, reduce.axis, Op::BitOr, false, reduce.clear}, span);
  steps.stmts.emplace_back(reduce, span);
  steps.stmts.push_back(tile::parallel_loop(static_shape(result), span, [&](const Indices& at) {
    const Expr value =
        select(equals(load(found, at, span), 0), load(result, at, span), constant(NAN, result->type, span));
    return Stmt(ir::Store{result, at, value}, span);
  }));
}

Value reduce(Call& c) {
  std::string kind = c.has("reduce_type") ? c.text("reduce_type") : c.callee.name.substr(c.callee.name.find('_') + 1);
  const bool of_magnitudes = kind == "abssum" || kind == "absmax";
  const Op op = operation_named(c, of_magnitudes ? kind.substr(3) : kind);
  const tile::Region source = tile_of(c, "buffer", true);
  const tile::Region result = tile_of(c, "out", true);
  const bool is_local = source.buffer->scope == Scope::Local;
  if (is_local != (result.buffer->scope == Scope::Local)) c.py.fail(c.callee.name + " takes two local buffers or none");
  if (c.integer("batch", 1) < 1) c.py.fail(c.role("batch") + " must be at least 1");
  require_integers(c, op, result.buffer);
  const int axis = axis_of(c, source, -1);
  if (!tile::is_reduced_shape(source.extents, axis, result.extents)) {
    c.py.fail(fmt::format("'{}' {} cannot hold the reduction of '{}' {} along dim {}", result.buffer->name,
                          shape_text(result.extents), source.buffer->name, shape_text(source.extents), axis),
              "its shape must be the same, with that axis left out or 1 long");
  }

  Steps steps{c.py.here()};
  const tile::Reduce whole{
      is_whole(source) && source.buffer != result.buffer ? source.buffer : steps.copy_of(source, source.type()),
      is_whole(result) ? result.buffer : steps.copy_of(result, result.type()),
      axis,
      op,
      of_magnitudes,
      c.flag("clear", true)};
  if (is_local) {
    steps.stmts.push_back(in_one_thread(whole, steps.span));
  } else if (c.flag("nan_propagate") && result.type().is_narrow_float() && op != Op::Add) {
    keep_nans(whole, steps);
  } else {
    steps.stmts.emplace_back(whole, steps.span);
  }
  steps.copy_back(whole.destination, result);
  return operation(c.py, ir::seq(steps.stmts));
}

template <Op kOp>
Value scan(Call& c) {
  const tile::Region source = tile_of(c, "src", false);
  const tile::Region result = c["dst"].is_none() ? source : tile_of(c, "dst", false);
  if (source.extents != result.extents) {
    c.py.fail(fmt::format("the shapes in {} do not match: {} and {}", c.callee.name, shape_text(source.extents),
                          shape_text(result.extents)));
  }
  Steps steps{c.py.here()};
  const bool is_in_place = source.buffer == result.buffer && is_whole(source) && is_whole(result);
  const ir::Buffer tile = is_in_place ? source.buffer : steps.copy_of(source, result.type());
  steps.stmts.emplace_back(tile::Scan{tile, axis_of(c, source, 0), kOp, c.flag("reverse")}, steps.span);
  steps.copy_back(tile, result);
  return operation(c.py, ir::seq(steps.stmts));
}

/// A balanced tree of the elements from `first` on along the last axis.
Expr joined(Op op, const tile::Region& region, int64_t first, int64_t count, const Span& span) {
  if (count > 1)
    return binary(op, joined(op, region, first, count / 2, span),
                  joined(op, region, first + count / 2, count - count / 2, span));
  Indices indices = region.starts;
  for (size_t axis = indices.size(); axis-- > 0; first /= region.extents[axis])
    indices[axis] = indices[axis] + first % region.extents[axis];
  return cast(ir::kBool, load(region.buffer, indices, span));
}

template <Op kOp>
Value any_or_all(Call& c) {
  constexpr int64_t kMostElements = 1024;
  const tile::Region region = region_of(c, operand_of(c, "buffer"));
  const int64_t count = ir::product(region.extents);
  if (count > kMostElements)
    c.py.fail(fmt::format("{} is past the limit of {} elements", c.callee.name, kMostElements),
              "use T.reduce_bitor or T.reduce_bitand");
  return scalar(c.py, joined(kOp, region, 0, count, c.py.here()));
}

Value allocate_reducer(Call& c) {
  const Op op = operation_named(c, c.has("op") ? c.text("op") : "sum");
  BufferValue* reducer = allocate(c, c["shape"], Scope::Fragment);
  require_integers(c, op, reducer->buffer);
  tracer_of(c.py).kernel->reducers[reducer->buffer] = op;
  return reducer;
}

Op operation_of(Call& c, const Operand& operand) {
  const auto& reducers = tracer_of(c.py).kernel->reducers;
  const auto found = reducers.find(operand.buffer);
  if (found == reducers.end())
    c.py.fail(fmt::format("{} needs a T.alloc_reducer, which '{}' is not", c.callee.name, operand.buffer->name));
  return found->second;
}

Value start_reducer(Call& c) {
  const Operand reducer = operand_of(c, "reducer");
  const ir::Type type = reducer.buffer->type;
  const Expr identity = tile::identity_of(operation_of(c, reducer), type, c.py.here());
  return operation(c.py,
                   tile::Fill{region_of(c, reducer), c["init"].is_none() ? identity : expr_of(c.py, c["init"], type)});
}

Value update_reducer(Call& c) {
  const Operand target = operand_of(c, "target");
  if (!target.is_element()) c.py.mismatch(c["target"], "an element for " + c.role("target"));
  const ir::Type type = target.buffer->type;
  const Value total =
      combine(c.py, operation_of(c, target), c["target"], scalar(c.py, expr_of(c.py, c["value"], type)));
  return operation(c.py, ir::Store{target.buffer, target.starts, expr_of(c.py, total, type)});
}

/// A reducer holds its totals after every loop.
Value finalize_reducer(Call& c) {
  const Operand reducer = operand_of(c, "reducer");
  operation_of(c, reducer);
  return c["dst"].is_none() ? Value() : operation(c.py, paired(c, reducer, operand_of(c, "dst")));
}

constexpr std::string_view kPlain = "buffer out dim? clear? batch? annotations?";
constexpr std::string_view kOrdered = "buffer out dim? clear? batch? nan_propagate? annotations?";

constexpr Builtin kReductionNames[] = {
    {"reduce", "buffer out reduce_type dim clear batch? nan_propagate? annotations?", reduce},
    {"reduce_sum", kPlain, reduce},
    {"reduce_max", kOrdered, reduce},
    {"reduce_min", kOrdered, reduce},
    {"reduce_absmax", kOrdered, reduce},
    {"reduce_abssum", "buffer out dim? batch? annotations?", reduce},
    {"reduce_bitand", kPlain, reduce},
    {"reduce_bitor", kPlain, reduce},
    {"reduce_bitxor", kPlain, reduce},
    {"cumsum", "src dst? dim? reverse? annotations?", scan<Op::Add>},
    {"cummax", "src dst? dim? reverse? annotations?", scan<Op::Max>},
    {"any_of", "buffer", any_or_all<Op::Or>},
    {"all_of", "buffer", any_or_all<Op::And>},
    {"alloc_reducer", "shape dtype op? replication?", allocate_reducer},
    {"reducer_init", "reducer init?", start_reducer},
    {"reducer_update", "target value", update_reducer},
    {"finalize_reducer", "reducer dst? batch?", finalize_reducer},
};

}  // namespace

std::span<const Builtin> reduction_names() { return kReductionNames; }

}  // namespace tw::language
