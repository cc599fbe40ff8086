#include "compiler/cuda/bulk_copies.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/cuda/passes.h"
#include "compiler/ir/sizes.h"
#include "compiler/ir/traverse.h"

namespace tw::cuda {
namespace {

/// Called on the tensor's address and the extents of the box.
constexpr std::string_view kTensorMap = "tw_tensor_map";
constexpr size_t kMostAxes = 5;
constexpr int64_t kMostTensorBytes = int64_t{1} << 40;
/// Coordinates are 32 bits, and a box may reach past the tensor.
constexpr int64_t kMostCoordinate = INT32_MAX / 2;

}  // namespace

bool has_tensor_map(const tile::Region& region, const ir::Analyzer& analyzer) {
  const ir::Buffer& tensor = region.buffer;
  const std::vector<int> axes = long_axes(region);
  if (tensor->scope != ir::Scope::Global || axes.size() != 2 || axes[1] + 1 != std::ssize(tensor->shape)) return false;
  const std::vector<int64_t> shape = largest_shape(tensor);
  double bytes = tensor->type.bytes();
  for (const int64_t extent : shape) bytes *= static_cast<double>(extent);
  const int64_t chunk = kVectorBytes / tensor->type.bytes();
  const auto is_coordinate = [&](const ir::Expr& start) {
    const ir::Interval range = analyzer.bounds(start);
    return start->type == ir::kInt32 || (range.low >= -kMostCoordinate && range.high <= kMostCoordinate);
  };
  return shape.size() <= kMostAxes && std::ranges::min(shape) >= 1 && std::ranges::max(shape) <= kMostCoordinate &&
         bytes < kMostTensorBytes && known_multiple(tensor->shape.back()) % chunk == 0 &&
         analyzer.is_multiple(region.starts.back(), chunk) && std::ranges::all_of(region.starts, is_coordinate);
}

ir::Stmt bulk_copy(std::string_view function, std::vector<ir::Expr> leading, const tile::Region& region, Box box,
                   const ir::Expr& row, const ir::Expr& column, const Span& span) {
  const std::vector<int> axes = long_axes(region);
  const int rank = static_cast<int>(region.starts.size());
  std::vector<ir::Expr> map = {address_of_first(region.buffer, span)};
  for (int axis = 0; axis < rank; ++axis) {
    map.push_back(ir::index_constant(axis == axes[0] ? box.rows : axis == axes[1] ? box.columns : 1, span));
  }
  leading.push_back(call(ir::kPointer, std::string(kTensorMap), std::move(map), span));
  for (const ir::Expr& index : element_at(region, axes, {row, column})) leading.push_back(cast(ir::kInt32, index));
  return ir::call_statement(fmt::format("{}_{}d", function, rank), std::move(leading), span);
}

bool is_tensor_map(const ir::Expr& expr) {
  return expr->op == ir::Op::Call && expr->name == kTensorMap && !expr->args.empty() && expr->args[0]->buffer;
}

std::vector<ir::Expr> tensor_maps_in(const ir::Stmt& stmt) {
  std::vector<ir::Expr> maps;
  for_each_expr(stmt, [&](const ir::Expr& expr) {
    const auto is_same = [&](const ir::Expr& known) { return equal(known, expr); };
    if (is_tensor_map(expr) && std::ranges::none_of(maps, is_same)) maps.push_back(expr);
  });
  return maps;
}

TensorMap describe_tensor_map(const ir::Expr& map, const ir::Function& function) {
  const ir::Buffer& tensor = map->args[0]->buffer;
  const auto param = static_cast<int>(std::ranges::find(function.params, tensor) - function.params.begin());
  TensorMap described{param, tensor->type.bytes(), largest_shape(tensor)};
  for (size_t arg = 1; arg < map->args.size(); ++arg) described.box.push_back(map->args[arg]->int_value);
  return described;
}

}  // namespace tw::cuda
