#pragma once

#include <array>
#include <optional>

#include "compiler/tile/block.h"

// What is known of a gemm's operands while copies are still copies, and tiles have their own types. It is carried
// past the passes that hide both, as calls that stand before the gemm.
namespace tw::cpu {

/// The box of a tensor that a tile of the same type holds. Where it passes the tensor's end, the tile has zeros.
struct Source {
  ir::Buffer tensor;
  std::vector<ir::Expr> starts;
  std::array<int, 2> axes;  ///< The tensor's, for each of the tile's.

  std::vector<ir::Expr> element(const ir::Expr& row, const ir::Expr& column) const;
  /// As float32, in so many lanes from there on.
  ir::Expr widened(const ir::Expr& row, const ir::Expr& column, int lanes) const;
};

/// The block with one of its inputs read from there.
tile::Block reading(tile::Block block, size_t input, const Source& source);

struct OperandNotes {
  /// Nothing but the gemms read such a tile, and the launch does not write the tensor.
  std::optional<Source> a;
  std::optional<Source> b;
  bool are_bfloat16 = false;

  /// Whether the statement is a note, which is then added.
  bool take(const ir::Stmt& stmt);
};

}  // namespace tw::cpu
