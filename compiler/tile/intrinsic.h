#pragma once

#include <functional>

#include "compiler/target/target.h"
#include "compiler/tile/block.h"

namespace tw::tile {

/// A buffer of an intrinsic's description, and what the intrinsic needs of the storage that it stands for.
struct IntrinOperand {
  ir::Buffer buffer;
  /// On CUDA, the axis along which a shared operand must be stored in aligned runs of 16 bytes; negative for none.
  int contiguous_axis = -1;
  /// On CUDA, how a warp's lanes hold a fragment operand.
  std::optional<FragmentLayout> layout;
};

/// A fast way to compute a small block, such as a micro-kernel or a tensor-core instruction.
///
/// On the CPU, the rows of a gemm intrinsic's `b` and `c` are contiguous, so it may load and store them as vectors.
struct TensorIntrin {
  /// As the extent of an axis: the intrinsic takes any number of iterations.
  static constexpr int64_t kAnyExtent = 0;

  std::string name;
  std::function<bool(const Target&)> runs_on;
  /// Among the intrinsics that fit, the fastest is chosen. The built-in ones give multiply-adds or elements a cycle.
  double speed = 1;
  /// What it computes: one Store, which indexes the operands by the block's variables alone.
  Block description;
  std::vector<IntrinOperand> operands;
  /// Its code, on buffers that stand for the operands and have the shapes that were matched.
  std::function<ir::Stmt(const std::vector<ir::Buffer>& operands, const Span& span)> implement;

  int64_t extent(size_t axis) const { return description.axes[axis].extent; }
};

/// For an implementation: the index of the running thread in its block.
ir::Expr thread_index(const Span& span);

/// An intrinsic whose description and operands are those of `c += a @ b`, in the order a, b, c.
TensorIntrin describe_gemm(int64_t m, int64_t n, int64_t k, ir::Type input, ir::Type accumulator);

/// An intrinsic whose description and operands are those of a 2-D copy, in the order source, destination.
TensorIntrin describe_copy(int64_t rows, int64_t columns, ir::Type type);

class IntrinRegistry {
 public:
  /// Throws std::invalid_argument if the name is taken.
  void add(TensorIntrin intrinsic);

  /// The intrinsics that run on the target and compute what `block` does, whatever their extents; fastest first.
  std::vector<const TensorIntrin*> find(const Block& block, const Target& target) const;

 private:
  std::vector<TensorIntrin> intrinsics_;
};

/// If `block` computes what the intrinsic does: for each operand, the region that it stands for when the block's
/// variables are at the corner of a box of `extents`.
std::optional<std::vector<MatchBufferRegion>> match_operands(const TensorIntrin& intrinsic, const Block& block,
                                                             const std::vector<int64_t>& extents);

}  // namespace tw::tile
