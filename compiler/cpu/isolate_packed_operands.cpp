#include <algorithm>

#include "compiler/cpu/passes.h"
#include "compiler/ir/traverse.h"
#include "compiler/tile/operations.h"

namespace tw::cpu {
namespace {

/// Whether one packing of `gemm.b`'s buffer serves every gemm: all read the same columns of it, from the first.
bool packs_in_place(const tile::Gemm& gemm, const std::vector<tile::Gemm>& all) {
  return std::ranges::all_of(all, [&](const tile::Gemm& other) {
    if (other.b.buffer != gemm.b.buffer) return other.c.buffer != gemm.b.buffer;
    const ir::Expr& first_column = other.b.starts[other.b.starts.size() - (other.transpose_b ? 2 : 1)];
    return other.transpose_b == gemm.transpose_b && other.n() == gemm.n() && is_int(first_column, 0);
  });
}

}  // namespace

ir::Launch isolate_packed_operands(ir::Launch launch, const Context& /*context*/) {
  std::vector<tile::Gemm> gemms;
  for_each_stmt(launch.body, [&](const ir::Stmt& stmt) {
    if (const auto* gemm = stmt.as<tile::Gemm>()) gemms.push_back(*gemm);
  });
  launch.body = rewrite_stmts(launch.body, [&](const ir::Stmt& stmt) {
    const auto* gemm = stmt.as<tile::Gemm>();
    if (gemm == nullptr || packs_in_place(*gemm, gemms)) return stmt;
    const Span& span = stmt.span();
    tile::Gemm isolated = *gemm;
    isolated.b = tile_like(gemm->b, "_packed", ir::Scope::Shared, span);
    return ir::seq(
        {{ir::Allocate{isolated.b.buffer}, span}, {tile::Copy{gemm->b, isolated.b}, span}, {isolated, span}});
  });
  return launch;
}

}  // namespace tw::cpu
