#pragma once

#include "compiler/cpu/micro_kernels.h"
#include "compiler/cpu/operands.h"
#include "compiler/cpu/summation.h"
#include "compiler/passes/pass.h"

namespace tw::cpu {

/// Covers the block of one gemm with micro-kernels.
class Cover {
 public:
  /// How the block's operands lie. Each limit is an int32, from which on the products are zero; null if there is none.
  struct Operands {
    int64_t panel = 0;  ///< The width of `b`'s panels; 0 if its rows are whole.
    ir::Expr rows;
    ir::Expr columns;
    ir::Expr depth;
    bool reads_tensors = false;  ///< They are in bounds within the limits.
    bool clamps_rows = false;    ///< Whether `a` may not be read past its limit.
    /// If set, `a`'s tensor, whose next rows are prefetched beside each strip of them.
    std::optional<Source> prefetched;
    std::vector<ir::Stmt> prefetches;  ///< To spread among the micro-kernels.

    // Only built-in micro-kernels heed these. Each may be empty.
    std::optional<Summation> summation;
    std::optional<Source> narrow_b;  ///< Its narrower floats are read in place of the block's `b`.
    ir::Buffer offsets;              ///< What the products of each column lack.
    std::function<ir::Stmt(const Patch&, const ir::Expr& depth)> after_step;
  };

  Cover(tile::Block block, const passes::Context& context, Span span);

  /// Whether it will use only built-in micro-kernels, which alone heed the limits.
  bool is_built_in() const;
  /// Whether those also leave no columns to plain loops.
  bool is_wholly_built_in() const;
  /// The rows and columns of the micro-kernel that would do most of the columns from `left` on, were `b`'s rows whole.
  std::pair<int64_t, int64_t> likeliest_shape(int64_t left = 0) const;

  /// `block` is this one's, but maybe on other buffers.
  ir::Stmt code(const tile::Block& block, const Operands& operands) const;
  /// The same for a part of the block.
  ir::Stmt code(const tile::Block& block, const Operands& operands, const Patch& patch) const;

 private:
  struct Part;

  bool fits(const tile::TensorIntrin& kernel, int64_t rows, int64_t columns, int64_t panel) const;
  const tile::TensorIntrin* fastest(int64_t rows, int64_t columns, int64_t panel) const;
  const tile::TensorIntrin* first(int64_t rows, int64_t columns, int64_t panel) const;
  double cycles(const tile::TensorIntrin* kernel, int64_t rows, int64_t columns, int64_t panel) const;
  ir::Stmt code(Part part, const tile::TensorIntrin* kernel, const Operands& operands) const;

  tile::Block block_;
  const passes::Context& context_;
  Span span_;
  std::vector<const tile::TensorIntrin*> candidates_;
};

}  // namespace tw::cpu
