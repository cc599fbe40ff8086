#pragma once

#include "compiler/cpu/cover.h"

namespace tw::cpu {

/// A gemm whose operands both run along its depth in memory, as activations and a linear layer's weights do.
struct InnerProducts {
  Source a;  ///< Of float32; it may be a tile.
  Source b;  ///< With a row for each column of the sums. It may hold narrower floats.
  tile::Region c;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  Cover::Operands operands;    ///< Its limits, summation and prefetches count.
  bool has_next_step = false;  ///< Whether a pipelined loop goes on along the rows of `b`.
};

/// Whether the extents allow inner products.
bool fits_inner_products(int64_t columns, int64_t depth, const Target& target);

/// Whether adding up the lanes of each sum is likely to cost less than transposing `b` would.
bool repays_inner_products(const Source& b, int64_t rows, int64_t depth, const Target& target);

/// Multiplies with vectors along the depth, so that `b` is read once, where it is.
ir::Stmt inner_products(const InnerProducts& gemm, const passes::Context& context, const Span& span);

}  // namespace tw::cpu
