#include <utility>

#include "compiler/cuda/gemm_plan.h"
#include "compiler/cuda/marks.h"
#include "compiler/cuda/passes.h"
#include "compiler/cuda/warpgroup_gemm.h"
#include "compiler/ir/analyzer.h"
#include "compiler/ir/traverse.h"
#include "compiler/passes/layouts.h"
#include "compiler/passes/passes.h"
#include "compiler/tile/schedule.h"

namespace tw::cuda {
namespace {

using ir::Expr;
using ir::Stmt;

/// One gemm as an unrolled loop over its depth.
class GemmLowering {
 public:
  GemmLowering(const GemmPlan& plan, Expr thread, const Context& context, Span span)
      : plan_(plan), thread_(std::move(thread)), context_(context), span_(std::move(span)) {}

  /// Each step loads a slice of `a` and of `b` into registers, and adds their product to `c`. `beside` runs once,
  /// between the first loads and the first products.
  Stmt run_on_warps(const tile::Gemm& gemm, const Stmt& beside) {
    const int64_t depth = plan_.instruction->extent(2);
    const Expr step = ir::variable("step", ir::kInt32, span_);
    const Expr zero = ir::index_constant(0, span_);
    const tile::Gemm slices{slice_in_registers(gemm.a, gemm.m(), depth), slice_in_registers(gemm.b, depth, gemm.n()),
                            gemm.c};
    tile::Region from_a = gemm.a;
    tile::Region from_b = gemm.b;
    from_a.starts = matrix_element(gemm.a, zero, step * depth, gemm.transpose_a);
    from_b.starts = matrix_element(gemm.b, step * depth, zero, gemm.transpose_b);
    const Stmt body =
        ir::seq({fetch(0, from_a, gemm.transpose_a, slices.a), fetch(1, from_b, gemm.transpose_b, slices.b),
                 guarded(equals(step, 0), beside), multiply(slices)});
    return guarded(less(thread_, plan_.layout(2).thread_count()),
                   loop(step, gemm.k() / depth, body, ir::LoopMode::Unrolled));
  }

  /// Starts the wgmmas of one gemm, as one group.
  Stmt start_on_warpgroups(const tile::Gemm& gemm) const {
    tile::Schedule schedule(gemm_block(gemm, span_), span_);
    const std::vector<Expr> loops = schedule.loops();
    const auto i = among_warps(schedule, loops[0], 0, plan_.extent(0));
    const auto j = among_warps(schedule, loops[1], 1, plan_.extent(1));
    const auto k = schedule.split(loops[2], plan_.instruction->extent(2));
    schedule.set_mode(k.outer, ir::LoopMode::Unrolled);
    schedule.reorder({k.outer, i.outer, j.outer, i.inner, j.inner, k.inner});
    schedule.tensorize(*plan_.instruction);
    // A block may name no variable from outside.
    const Stmt nest = passes::lower_blocks({.body = schedule.finish()}, context_).body;
    const Expr step = schedule.extent(k.outer) > 1 ? nest.as<ir::For>()->var : ir::index_constant(0, span_);
    const Expr adds = unary(ir::Op::Not, both(gemm.clear, equals(step, 0)));
    const Stmt products = rewrite_exprs(
        nest, [&](const Expr& expr) { return expr->name == kAddsToSums && expr->op == ir::Op::Call ? adds : expr; });
    return ir::seq(
        {ir::call_statement("tw_wgmma_fence", {}, span_), products, ir::call_statement("tw_wgmma_commit", {}, span_)});
  }

 private:
  tile::Region slice_in_registers(const tile::Region& operand, int64_t rows, int64_t columns) const {
    const ir::Buffer& shared = operand.buffer;
    return tile::whole(
        ir::make_buffer(shared->name + "_slice", shared->type, {rows, columns}, ir::Scope::Fragment, span_), span_);
  }

  /// Splits a loop along m or n among the warps, and a warp's part into instructions of `extent`.
  tile::Schedule::Halves among_warps(tile::Schedule& schedule, const Expr& loop, size_t axis, int64_t extent) const {
    const auto by_warp = schedule.split(loop, schedule.extent(loop) / plan_.warps[axis]);
    schedule.bind(by_warp.outer, plan_.warp(thread_, axis));
    auto by_instruction = schedule.split(by_warp.inner, extent);
    schedule.set_mode(by_instruction.outer, ir::LoopMode::Unrolled);
    return by_instruction;
  }

  Stmt multiply(const tile::Gemm& slices) const {
    tile::Schedule schedule(gemm_block(slices, span_), span_);
    const std::vector<Expr> loops = schedule.loops();
    const auto i = among_warps(schedule, loops[0], 0, plan_.instruction->extent(0));
    const auto j = among_warps(schedule, loops[1], 1, plan_.instruction->extent(1));
    schedule.reorder({i.outer, j.outer, i.inner, j.inner, loops[2]});
    schedule.tensorize(*plan_.instruction);
    return schedule.finish();
  }

  /// Declares and fills the slice of operand 0 (`a`) or 1 (`b`). That number is also the axis that the warps divide.
  Stmt fetch(size_t operand, const tile::Region& source, bool transposed, const tile::Region& slice) const {
    const tile::FragmentLayout layout = plan_.layout(operand);
    const tile::Block block = copy_block(source, transposed, slice, span_);
    Stmt copy;
    if (const tile::TensorIntrin* instruction = choose_load(block, operand, source, transposed)) {
      tile::Schedule schedule(block, span_);
      std::vector<Expr> order = schedule.loops();
      const auto divided = among_warps(schedule, order[operand], operand, instruction->extent(operand));
      order[operand] = divided.inner;
      schedule.reorder({divided.outer, order[0], order[1]});
      schedule.tensorize(*instruction);
      copy = schedule.finish();
    } else {
      copy = {tile::Parallel{{block.axes[0].var, block.axes[1].var}, slice.extents, block.body, layout}, span_};
    }
    return ir::seq({{ir::Allocate{slice.buffer}, span_}, {tile::SetLayout{slice.buffer, {}, layout}, span_}, copy});
  }

  /// The widest load that reads the source as it lies, and fills the registers of a whole number of instructions.
  const tile::TensorIntrin* choose_load(const tile::Block& block, size_t operand, const tile::Region& source,
                                        bool transposed) const {
    const int64_t chunk = kVectorBytes / source.buffer->type.bytes();
    if (!is_in_memory(source.buffer) || !ir::Analyzer().is_multiple(source.starts.back(), chunk) ||
        static_shape(source.buffer).back() % chunk != 0)
      return nullptr;
    for (const tile::TensorIntrin* candidate : context_.intrinsics.find(block, context_.target)) {
      const int64_t fed = candidate->extent(operand) / plan_.instruction->extent(operand);
      tile::FragmentLayout needed = plan_.instruction->operands[operand].layout.value();
      needed.repeat_in_registers(static_cast<int>(operand), fed);
      if (candidate->operands[0].contiguous_axis == (transposed ? 0 : 1) && candidate->operands[1].layout == needed &&
          plan_.repeats[operand] % fed == 0) {
        return candidate;
      }
    }
    return nullptr;
  }

  const GemmPlan& plan_;
  const Expr thread_;
  const Context& context_;
  const Span span_;
};

class Tensorizer : public ir::Mutator {
 public:
  Tensorizer(const ir::Launch& launch, const Context& context)
      : launch_(launch), context_(context), layouts_(passes::layouts_in(launch.body)) {}
  Expr mutate(const Expr& expr) override { return expr; }

  /// Copies that run ahead move into the next gemm, so that the tensor cores need not wait while they are issued.
  Stmt mutate(const Stmt& stmt) override {
    std::vector<Stmt> stmts = statements_of(stmt);
    Stmt* ahead = nullptr;
    for (Stmt& part : stmts) {
      if (has_mark(part, kAheadMark)) ahead = &part;
      part = part.as<tile::Gemm>() ? lower(part, std::exchange(ahead, nullptr)) : part.mutate_parts(*this);
    }
    return ir::seq(stmts);
  }

 private:
  Stmt lower(const Stmt& stmt, Stmt* ahead) {
    const tile::Gemm& gemm = *stmt.as<tile::Gemm>();
    const Span& span = stmt.span();
    const tile::SetLayout& sums = layouts_.at(gemm.c.buffer);
    const GemmPlan plan = plan_prepared_gemm(gemm, launch_.threads, context_, layouts_);
    const bool busies_all = sums.fragment->thread_count() == launch_.threads;
    const Stmt beside = ahead && busies_all ? std::exchange(*ahead, {}) : Stmt();
    GemmLowering lowering(plan, launch_.thread_var, context_, span);
    const Stmt code = plan.by_warpgroups()
                          ? ir::seq({pin_registers(gemm, layouts_, span), lowering.start_on_warpgroups(gemm), beside})
                          : lowering.run_on_warps(gemm, beside);
    const Expr placeholder = tile::thread_index(span);
    return rewrite_exprs(code, [&](const Expr& expr) { return equal(expr, placeholder) ? launch_.thread_var : expr; });
  }

  const ir::Launch& launch_;
  const Context& context_;
  const passes::Layouts layouts_;
};

}  // namespace

ir::Launch tensorize_gemms(ir::Launch launch, const Context& context) {
  launch.body = Tensorizer(launch, context).mutate(launch.body);
  return launch;
}

}  // namespace tw::cuda
