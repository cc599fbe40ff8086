#pragma once

#include <cstdint>
#include <vector>

#include <optional>
#include "compiler/ir/expr.h"

namespace tw::tile {

/// Where each element of a tile lies in its storage.
struct MemoryLayout {
  std::vector<ir::Expr> axes;  ///< A variable for each index.
  ir::Expr offset;             ///< In elements, in terms of `axes`.
  int64_t size = 0;            ///< In elements, padding included.

  ir::Expr offset_of(const std::vector<ir::Expr>& indices) const;
};

/// Variables to write a buffer's MemoryLayout in.
std::vector<ir::Expr> axis_variables(const ir::Buffer& buffer);

/// Row-major order, with `row_padding` unused elements after each row. Offsets are int64 if int32 is too small.
MemoryLayout row_major_layout(const ir::Buffer& buffer, int64_t row_padding = 0);

/// The row-major offset of an element in a tensor, whose shape may follow run-time sizes.
ir::Expr tensor_offset(const ir::Buffer& tensor, const std::vector<ir::Expr>& indices);

/// Maps (thread, register) to an element of a tile, or to an iteration of a parallel loop.
///
/// The thread's and the register's numbers are read as mixed-radix numbers. Each digit adds `digit * stride` to the
/// index along one axis. A thread digit with no axis makes replicas. The digits of an axis may cover more than the
/// tile; such places are padding. Threads past the last digit hold nothing.
struct FragmentLayout {
  static constexpr int kReplicated = -1;

  struct Digit {
    int64_t extent;
    int axis;
    int64_t stride;

    bool operator==(const Digit&) const = default;
  };

  int rank = 0;
  std::vector<Digit> threads;    ///< Least significant first.
  std::vector<Digit> registers;  ///< Least significant first.

  bool operator==(const FragmentLayout&) const = default;

  /// Adds a most significant digit that repeats all that the layout covers so far `count` times along `axis`.
  void repeat_in_threads(int axis, int64_t count);
  void repeat_in_registers(int axis, int64_t count);

  int64_t thread_count() const;
  int64_t register_count() const;
  /// How many indices the digits cover along `axis`.
  int64_t covered(int axis) const;
  bool is_replicated() const;

  /// The element that `thread` holds in the register whose digits are `register_digits`.
  std::vector<ir::Expr> element(const ir::Expr& thread, const std::vector<ir::Expr>& register_digits) const;
  /// The register that holds an element, in the threads that hold it.
  ir::Expr register_of(const std::vector<ir::Expr>& indices) const;
  /// Whether `thread` holds the element.
  ir::Expr holds(const ir::Expr& thread, const std::vector<ir::Expr>& indices) const;
  /// Whether `thread` is the first of the replicas that hold its elements.
  ir::Expr is_first_replica(const ir::Expr& thread) const;

  /// The layout of another tile, whose axis `a` runs along this one's `axes[a]`, or along none if that is negative.
  /// Each thread holds what it needs of that tile, so axes that are left out make replicas.
  FragmentLayout project(const std::vector<int>& axes) const;

  /// An axis of another tile, as a digit of the index along one of this tile's.
  struct Part {
    int axis;
    int64_t scale;
    int64_t extent;
  };

  /// The layout of a tile that has these parts as its axes; nothing if a digit would straddle two of them unevenly.
  std::optional<FragmentLayout> split(const std::vector<Part>& parts) const;
};

}  // namespace tw::tile
