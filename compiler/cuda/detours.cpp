#include "compiler/cuda/detours.h"

#include <numeric>

#include "compiler/cuda/passes.h"
#include "compiler/tile/block.h"

namespace tw::cuda {
namespace {

using ir::Stmt;

/// Neighbouring lanes read neighbours in a row of `source`, and each writes 16 bytes of a row of `turned`.
Stmt transpose(const tile::Region& source, const tile::Region& turned, int64_t threads, const Span& span) {
  const int64_t chunk = kVectorBytes / turned.type().bytes();
  const std::array counts = {turned.extents[0], turned.extents[1] / chunk};
  tile::FragmentLayout layout{2};
  layout.repeat_in_registers(1, chunk);
  for (const int axis : {0, 1}) {
    const int64_t sharing = std::gcd(counts[axis], threads / layout.thread_count());
    layout.repeat_in_threads(axis, sharing);
    layout.repeat_in_registers(axis, counts[axis] / sharing);
  }
  const tile::Block block = copy_block(source, true, turned, span);
  return {tile::Parallel{{block.axes[0].var, block.axes[1].var}, turned.extents, block.body, layout}, span};
}

}  // namespace

std::vector<Detour> detours_for(const tile::Gemm& gemm, bool keeps_rows, const Span& span) {
  std::vector<Detour> detours;
  if (gemm.a.type().bits == 16 || (!gemm.transpose_a && gemm.transpose_b)) return detours;
  const auto in_registers = [&](const tile::Region& operand) {
    return tile_like(operand, "_operand", ir::Scope::Fragment, span);
  };
  if (!gemm.transpose_a && !keeps_rows) detours.emplace_back(Detour{gemm}).gemm.b = in_registers(gemm.b);

  Detour& upright = detours.emplace_back(Detour{gemm});
  if (gemm.transpose_a) upright.gemm.a = in_registers(gemm.a);
  if (!gemm.transpose_b) {
    const ir::Buffer turned =
        ir::make_buffer(gemm.b.buffer->name + "_turned", gemm.b.type(), {gemm.n(), gemm.k()}, ir::Scope::Shared, span);
    upright.gemm.b = tile::whole(turned, span);
    upright.gemm.transpose_b = true;
    upright.shared_bytes = byte_size(turned);
  }
  return detours;
}

Stmt take_detour(const tile::Gemm& gemm, const Detour& detour, const GemmPlan& plan, int64_t threads,
                 passes::Layouts& layouts, const Span& span) {
  std::vector<Stmt> stmts;
  for (const int operand : {1, 0}) {
    const tile::Region& from = operand == 0 ? gemm.a : gemm.b;
    const tile::Region& to = operand == 0 ? detour.gemm.a : detour.gemm.b;
    if (to.buffer == from.buffer) continue;
    stmts.emplace_back(ir::Allocate{to.buffer}, span);
    if (is_in_memory(to.buffer)) {
      stmts.push_back(transpose(from, to, threads, span));
      continue;
    }
    // Either operand has its depth down the rows here.
    tile::FragmentLayout layout = operand == 0 ? plan.layout(0).project({1, 0}) : plan.layout(1);
    layout.repeat_in_registers(0, gemm.k() / plan.instruction->extent(2));
    // The loads can then run beside the gemm of the iteration before, which still reads the operand.
    const tile::Region loaded = tile_like(from, "_loaded", ir::Scope::Fragment, span);
    for (const ir::Buffer& fragment : {loaded.buffer, to.buffer}) layouts[fragment] = {fragment, {}, layout};
    stmts.push_back(ir::seq(
        {{ir::Allocate{loaded.buffer}, span}, {tile::Copy{from, loaded}, span}, {tile::Copy{loaded, to}, span}}));
  }
  return ir::seq(stmts);
}

}  // namespace tw::cuda
