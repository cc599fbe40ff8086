#pragma once

#include <unordered_map>

#include "compiler/tile/operations.h"

namespace tw::passes {

using Layouts = std::unordered_map<ir::Buffer, tile::SetLayout>;

/// The layouts that `stmt` sets.
Layouts layouts_in(const ir::Stmt& stmt);

/// `stmt` with these layouts, each set after its buffer's allocation, in place of those that it had.
ir::Stmt with_layouts(const ir::Stmt& stmt, const Layouts& layouts);

/// Where an element lies in memory, or in a thread's registers. Without a layout, a buffer is row-major.
ir::Expr offset_in(const Layouts& layouts, const ir::Buffer& buffer, const std::vector<ir::Expr>& indices);

}  // namespace tw::passes
