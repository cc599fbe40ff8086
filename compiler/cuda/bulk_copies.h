#pragma once

#include "compiler/emit/program.h"
#include "compiler/ir/analyzer.h"
#include "compiler/tile/operations.h"

// Copies between a tensor and shared memory by the TMA unit. PTX ISA, "Tensors", and cuTensorMapEncodeTiled in cuda.h.
namespace tw::cuda {

inline constexpr int64_t kMostBoxExtent = 256;

/// Whether TMA can move the region as a matrix whose rows are contiguous.
bool has_tensor_map(const tile::Region& region, const ir::Analyzer& analyzer);

/// The part of such a region that one instruction moves.
struct Box {
  int64_t rows;
  int64_t columns;
};

/// A call of `function`_Nd of the prelude on `leading`, then the map and the coordinates of the box that starts at
/// (row, column) of the region.
ir::Stmt bulk_copy(std::string_view function, std::vector<ir::Expr> leading, const tile::Region& region, Box box,
                   const ir::Expr& row, const ir::Expr& column, const Span& span);

/// Whether the expression stands for a tensor map, which the launch passes as a parameter.
bool is_tensor_map(const ir::Expr& expr);
/// The distinct tensor maps that `stmt` uses.
std::vector<ir::Expr> tensor_maps_in(const ir::Stmt& stmt);
TensorMap describe_tensor_map(const ir::Expr& map, const ir::Function& function);

}  // namespace tw::cuda
