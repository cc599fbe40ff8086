#include "compiler/cuda/rings.h"

#include <utility>

#include "compiler/ir/traverse.h"

namespace tw::cuda {

using ir::Expr;
using ir::Stmt;

Rings rings_for(const passes::PipelineSchedule& schedule) {
  Rings rings;
  for (const Stmt& producer : schedule.producers) {
    const ir::Buffer tile = passes::tile_of(producer);
    std::vector<int64_t> shape = static_shape(tile);
    shape.insert(shape.begin(), schedule.stages);
    rings[tile] = ir::make_buffer(tile->name, tile->type, shape, tile->scope, tile->span);
  }
  return rings;
}

Stmt in_slot(const Stmt& stmt, const Rings& rings, const Expr& slot) {
  const auto redirect = [&](ir::Buffer& buffer, std::vector<Expr>& indices) {
    const auto ring = rings.find(buffer);
    if (ring == rings.end()) return false;
    buffer = ring->second;
    indices.insert(indices.begin(), slot);
    return true;
  };
  const auto redirected = [&]<class Node>(Node node, std::initializer_list<tile::Region Node::*> regions,
                                          const Span& span) {
    for (const auto member : regions) {
      tile::Region& region = node.*member;
      if (redirect(region.buffer, region.starts)) region.extents.insert(region.extents.begin(), 1);
    }
    return Stmt(std::move(node), span);
  };
  const Stmt elements_done = rewrite_accesses(stmt, [&](ir::Access access) {
    redirect(access.buffer, access.indices);
    return access;
  });
  return rewrite_stmts(elements_done, [&](const Stmt& part) {
    if (const auto* copy = part.as<tile::Copy>())
      return redirected(*copy, {&tile::Copy::source, &tile::Copy::destination}, part.span());
    if (const auto* gemm = part.as<tile::Gemm>())
      return redirected(*gemm, {&tile::Gemm::a, &tile::Gemm::b}, part.span());
    return part;
  });
}

Stmt fix_extent(tile::Pipelined& loop, const Span& span) {
  if (as_int(loop.extent)) return {};
  const Expr count = ir::variable("count", loop.extent->type, span);
  return {ir::Let{count, std::exchange(loop.extent, count)}, span};
}

}  // namespace tw::cuda
