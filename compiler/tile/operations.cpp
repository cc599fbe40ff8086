#include "compiler/tile/operations.h"

#include "compiler/ir/traverse.h"

namespace tw::tile {

Region whole(const ir::Buffer& buffer, const Span& span) {
  return {buffer, std::vector(buffer->shape.size(), ir::index_constant(0, span)), ir::static_shape(buffer), span};
}

bool is_collective(const ir::Stmt& stmt) {
  return stmt.as<Copy>() || stmt.as<Fill>() || stmt.as<Gemm>() || stmt.as<Reduce>() || stmt.as<Scan>() ||
         stmt.as<Parallel>();
}

bool has_float32_gemm(const ir::Function& function) {
  bool found = false;
  ir::for_each_stmt(function.body, [&](const ir::Stmt& stmt) {
    if (const auto* gemm = stmt.as<Gemm>())
      found = found || gemm->a.type() == ir::kFloat32 || gemm->a.type().is_float8();
  });
  return found;
}

bool is_whole(const Region& region) {
  for (size_t axis = 0; axis < region.extents.size(); ++axis) {
    if (!is_int(region.starts[axis], 0) || !is_int(region.buffer->shape[axis], region.extents[axis])) return false;
  }
  return true;
}

Region tile_like(const Region& operand, const std::string& suffix, ir::Scope scope, const Span& span) {
  const std::vector<int64_t> shape(operand.extents.end() - 2, operand.extents.end());
  return whole(ir::make_buffer(operand.buffer->name + suffix, operand.buffer->type, shape, scope, span), span);
}

std::vector<int> long_axes(const Region& region) {
  std::vector<int> axes;
  for (size_t axis = 0; axis < region.extents.size(); ++axis) {
    if (region.extents[axis] > 1) axes.push_back(static_cast<int>(axis));
  }
  return axes;
}

std::vector<ir::Expr> element_at(const Region& region, const std::vector<int>& axes,
                                 const std::vector<ir::Expr>& offsets) {
  std::vector<ir::Expr> indices = region.starts;
  for (size_t n = 0; n < axes.size(); ++n) indices[axes[n]] = indices[axes[n]] + offsets[n];
  return indices;
}

bool has_gemm(const ir::Stmt& body) {
  bool found = false;
  for_each_stmt(body, [&](const ir::Stmt& stmt) { found = found || stmt.as<Gemm>() != nullptr; });
  return found;
}

}  // namespace tw::tile
