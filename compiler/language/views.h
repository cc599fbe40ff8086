#pragma once

#include "compiler/tile/layout.h"
#include "compiler/tile/operations.h"

namespace tw::language {

/// The 4-bit dtypes. Their values are held as int8, uint8 and float32.
enum class Nibble : uint8_t { None, Signed, Unsigned, Float };

/// A buffer with no storage of its own. It is traced like any other, and then its accesses become those of its base.
struct View {
  ir::Buffer buffer;
  ir::Buffer base;
  /// Where an element lies in the base's row-major storage, counted in the view's own elements. Without it, both have
  /// one shape and one type.
  std::optional<tile::MemoryLayout> layout;
  Nibble nibble = Nibble::None;  ///< With no layout, a store only rounds to it.
  ir::Expr outside;              ///< What a load outside a tensor gives, if not 0.

  int bits() const { return nibble == Nibble::None ? buffer->type.bits : 4; }
};

/// `stmt` on the views' bases alone. A view's base may be an earlier view. Throws Error.
ir::Stmt resolve_views(ir::Stmt stmt, const std::vector<View>& views);

}  // namespace tw::language
