#include "compiler/tile/block.h"

namespace tw::tile {
namespace {

Region point(const ir::Buffer& buffer, const std::vector<ir::Expr>& indices) {
  return {buffer, indices, std::vector<int64_t>(indices.size(), 1)};
}

ir::Expr value_at(const Region& point, const Span& span) { return load(point.buffer, point.starts, span); }

BlockAxis axis(const char* name, int64_t extent, const Span& span, bool reduces = false) {
  return {ir::variable(name, ir::kInt32, span), extent, reduces};
}

}  // namespace

std::vector<ir::Expr> matrix_element(const Region& region, const ir::Expr& row, const ir::Expr& column,
                                     bool transpose) {
  const int last = static_cast<int>(region.extents.size()) - 1;
  return element_at(region, {last - 1, last}, transpose ? std::vector{column, row} : std::vector{row, column});
}

Block gemm_block(const Gemm& gemm, const Span& span) {
  const BlockAxis i = axis("i", gemm.m(), span);
  const BlockAxis j = axis("j", gemm.n(), span);
  const BlockAxis k = axis("k", gemm.k(), span, true);
  const Region a = point(gemm.a.buffer, matrix_element(gemm.a, i.var, k.var, gemm.transpose_a));
  const Region b = point(gemm.b.buffer, matrix_element(gemm.b, k.var, j.var, gemm.transpose_b));
  const Region c = point(gemm.c.buffer, matrix_element(gemm.c, i.var, j.var));
  const ir::Type type = c.buffer->type;
  const ir::Expr sum = value_at(c, span) + cast(type, value_at(a, span)) * cast(type, value_at(b, span));
  return {"gemm", {i, j, k}, {}, {a, b, c}, {c}, {ir::Store{c.buffer, c.starts, sum}, span}};
}

Block copy_block(const Region& source, bool transpose, const Region& destination, const Span& span) {
  const BlockAxis i = axis("i", destination.extents[destination.extents.size() - 2], span);
  const BlockAxis j = axis("j", destination.extents.back(), span);
  const Region from = point(source.buffer, matrix_element(source, i.var, j.var, transpose));
  const Region to = point(destination.buffer, matrix_element(destination, i.var, j.var));
  const ir::Expr value = cast(to.buffer->type, value_at(from, span));
  return {"copy", {i, j}, {}, {from}, {to}, {ir::Store{to.buffer, to.starts, value}, span}};
}

}  // namespace tw::tile
