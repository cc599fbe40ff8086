#pragma once

#include "compiler/cpu/cover.h"
#include "compiler/passes/layouts.h"

namespace tw::cpu {

/// It keeps rows whose length is a power of two out of each other's cache sets.
constexpr int64_t kPadding = kLineWords;

/// `b` as panels of `width` columns, each stored row after row, so that a micro-kernel reads it straight through.
tile::MemoryLayout panel_layout(const ir::Buffer& buffer, bool transposed, int64_t width);

/// Whether so many rows of `a` are likely to go faster with a packed copy of each panel than with the tensor itself.
bool repays_packing(const Source& b, int64_t rows);

/// A gemm whose `b` stays in a tensor with contiguous rows.
struct PanelSweep {
  const Cover& cover;  ///< Wholly built in.
  tile::Block block;
  Cover::Operands operands;
  Source b;
  bool packs = true;  ///< If not, all rows read the tensor.
  bool prefetches = false;
};

/// Multiplies by one narrow panel of `b` after another. The first rows read a panel from the tensor, and pack it as
/// they go; the others read that copy, and prefetch the next panel. Adds the copies' layouts.
ir::Stmt sweep_panels(const PanelSweep& sweep, int lanes, passes::Layouts& layouts, const Span& span);

}  // namespace tw::cpu
