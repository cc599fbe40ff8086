#include "compiler/language/atomics.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/ir/calls.h"
#include "compiler/language/buffers.h"
#include "compiler/language/operands.h"
#include "compiler/tile/elementwise.h"

namespace tw::language {
namespace {

using ir::Expr;
using ir::Stmt;
using Indices = std::vector<Expr>;

/// Names the result of an atomic until the kernel binds it.
constexpr std::string_view kOldValue = "atomic_old";

/// Makes the calls of one kind on one buffer.
class Atomic {
 public:
  Atomic(Call& c, std::string_view name, const Operand& target, std::string_view usual_order = "relaxed")
      : c_(c), name_(name), buffer_(target.buffer) {
    constexpr std::string_view kOrders[] = {"relaxed", "consume", "acquire", "release", "acq_rel", "seq_cst"};
    const std::string_view order = c["memory_order"].is_none() ? usual_order : c.text("memory_order");
    if (std::ranges::count(kOrders, order) == 0)
      c.py.fail(fmt::format("the memory order '{}' must be one of {}", order, fmt::join(kOrders, ", ")));
    is_ordered_ = order != "relaxed";
    if (buffer_->scope != ir::Scope::Global && buffer_->scope != ir::Scope::Shared) {
      c.py.fail(fmt::format("{} needs a tensor or a shared buffer, but '{}' is {}", c.callee.name, buffer_->name,
                            scope_name(buffer_->scope)));
    }
    if (buffer_->type.bits < 16 || (name == "atomic_or" && buffer_->type.is_float())) {
      c.py.fail(fmt::format("{} on {} is not supported", c.callee.name, to_string(buffer_->type)));
    }
  }

  Expr call(const Indices& indices, const Expr& value) const {
    const Span span = c_.py.here();
    return ir::call(buffer_->type, name_,
                    {address(buffer_, indices, span), cast(buffer_->type, value),
                     ir::int_constant(is_ordered_ ? 1 : 0, ir::kBool, span)},
                    span);
  }

  Stmt statement(const Indices& indices, const Expr& value) const {
    return {ir::Evaluate{call(indices, value)}, c_.py.here()};
  }

  /// Outside T.Parallel, every thread makes the call.
  Value on_element(const Indices& indices, const Expr& value, bool returns) const {
    Builder& builder = builder_of(c_.py);
    KernelState& kernel = *tracer_of(c_.py).kernel;
    const bool is_shared_out = builder.is_inside(Builder::Block::Parallel) || kernel.open_bindings > 0;
    if (kernel.role == KernelState::Role::Device)
      c_.py.fail(c_.callee.name + " is not supported in a private function", "make it a @T.macro");
    if (!is_shared_out && kernel.launch) kernel.launch->is_by_thread = true;
    if (!returns) return operation(c_.py, statement(indices, value));
    if (!is_shared_out && !kernel.launch)
      c_.py.fail("an atomic whose old value is used must stand in a loop over threads");
    return scalar(c_.py, builder.snapshot(std::string(kOldValue), call(indices, value)), builder.current_block());
  }

 private:
  Call& c_;
  std::string name_;
  ir::Buffer buffer_;
  bool is_ordered_;
};

Value update(Call& c) {
  const Operand target = operand_of(c, "dst");
  const Atomic atomic(c, c.callee.builtin.name, target);
  const bool pairs = is_box(c["value"]);
  if (target.is_element() && !pairs)
    return atomic.on_element(target.starts, expr_of(c.py, c["value"], target.buffer->type), c.flag("return_prev"));
  if (c.flag("return_prev")) c.py.fail(c.role("return_prev") + " is supported for one element only");

  const auto [from, to] = pairs ? paired(c, operand_of(c, "value"), target) : tile::Copy{{}, region_of(c, target)};
  std::vector<int64_t> extents = to.extents;
  std::erase(extents, 1);
  if (extents.empty()) extents = {1};
  const Span span = c.py.here();
  const auto within = [&](const tile::Region& region, const Indices& indices) {
    return region.buffer->scope == ir::Scope::Global ? ir::int_constant(1, ir::kBool, span)
                                                     : in_bounds(region.buffer, indices);
  };
  const Stmt loop = tile::parallel_loop(extents, span, [&, &from = from, &to = to](const Indices& at) {
    const Indices place = element_at(to, long_axes(to), at);
    if (!pairs) return guarded(within(to, place), atomic.statement(place, expr_of(c.py, c["value"], to.type())));
    const Indices source = element_at(from, long_axes(from), at);
    const Expr value = select(within(from, source), load(from.buffer, source, span), constant(0, from.type(), span));
    return guarded(within(to, place), atomic.statement(place, value));
  });
  // A local buffer is each thread's own, and an iteration of T.Parallel is one thread's work.
  const bool is_in_parallel = builder_of(c.py).is_inside(Builder::Block::Parallel);
  if (!is_in_parallel && !(pairs && from.buffer->scope == ir::Scope::Local)) return operation(c.py, loop);
  KernelState& kernel = *tracer_of(c.py).kernel;
  if (!is_in_parallel && kernel.launch && kernel.open_bindings == 0) kernel.launch->is_by_thread = true;
  return operation(c.py, tile::in_series(loop, ir::LoopMode::Unrolled));
}

template <int kCount>
Value add_several(Call& c) {
  if (c.flag("return_prev")) c.py.fail(c.role("return_prev") + " is supported for one element only");
  Operand target = operand_of(c, "dst");
  Operand source = operand_of(c, "value");
  const Atomic atomic(c, "atomic_add", target);
  std::vector<Stmt> stmts;
  for (int n = 0; n < kCount; ++n) {
    const Value added = atomic.on_element(target.starts, load(source.buffer, source.starts, c.py.here()), false);
    stmts.push_back(added.as<Operation>()->stmt);
    for (Operand* operand : {&target, &source}) operand->starts.back() = operand->starts.back() + 1;
  }
  return operation(c.py, ir::seq(stmts));
}

/// Adding a negative zero changes no float.
Value load_element(Call& c) {
  const Operand source = operand_of(c, "src");
  return Atomic(c, "atomic_add", source, "seq_cst")
      .on_element(source.starts, constant(-0.0, source.buffer->type, c.py.here()), true);
}

Value store_element(Call& c) {
  const Operand target = operand_of(c, "dst");
  return Atomic(c, "atomic_exchange", target, "seq_cst")
      .on_element(target.starts, expr_of(c.py, c["src"], target.buffer->type), false);
}

constexpr Builtin kAtomicNames[] = {
    {"atomic_add", "dst value memory_order? return_prev? use_tma? annotations?", update},
    {"atomic_max", "dst value memory_order? return_prev? annotations?", update},
    {"atomic_min", "dst value memory_order? return_prev? annotations?", update},
    {"atomic_or", "dst value memory_order? return_prev?", update},
    {"atomic_addx2", "dst value return_prev?", add_several<2>},
    {"atomic_addx4", "dst value return_prev?", add_several<4>},
    {"atomic_load", "src memory_order?", load_element},
    {"atomic_store", "dst src memory_order?", store_element},
};

}  // namespace

void refuse_atomics_in(Interpreter& py, const Expr& condition, Value arm) {
  const auto is_skipped_atomic = [&](const Expr& part) {
    return part->op == ir::Op::Var && part->name == kOldValue && !uses(condition, part);
  };
  if (!as_int(condition) && contains(expr_of(py, arm), is_skipped_atomic)) {
    py.fail("an atomic cannot stand in an operand that the device may skip",
            "use an 'if' statement, or bind the result to a name first");
  }
}

std::span<const Builtin> atomic_names() { return kAtomicNames; }

}  // namespace tw::language
