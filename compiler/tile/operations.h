#pragma once

#include "compiler/ir/stmt.h"
#include "compiler/tile/layout.h"

// The tile operations and loops: what a block's threads do together.
namespace tw::tile {

/// A box in a buffer, with a start (an int32 or int64) and an extent (1 or more) for each axis.
struct Region {
  ir::Buffer buffer;
  std::vector<ir::Expr> starts;
  std::vector<int64_t> extents;
  Span span;  ///< Where it was written; null for one that a pass made up.

  ir::Type type() const { return buffer->type; }

  static void parts(auto& self, auto& each) {
    each(self.buffer);
    each(self.starts);
  }
};

Region whole(const ir::Buffer& buffer, const Span& span);
bool is_whole(const Region& region);

/// The whole of a new matrix with the type of a gemm's operand, the extents of its last two axes, and a suffix to its
/// name.
Region tile_like(const Region& operand, const std::string& suffix, ir::Scope scope, const Span& span);

/// The axes along which a region is longer than 1.
std::vector<int> long_axes(const Region& region);

/// The element `offsets[n]` past the region's start along each `axes[n]`.
std::vector<ir::Expr> element_at(const Region& region, const std::vector<int>& axes,
                                 const std::vector<ir::Expr>& offsets);

/// Copies with a cast. Both regions have the same extents on their long axes, which pair up in order.
/// In any scope, a source element outside its buffer reads as 0, and a write outside its buffer is dropped.
struct Copy {
  static constexpr std::string_view kind = "tile.Copy";
  Region source;
  Region destination;

  static void parts(auto& self, auto& each) {
    each(self.source);
    each(self.destination);
  }
};

/// `value` has the buffer's element type. A write outside the buffer is dropped.
struct Fill {
  static constexpr std::string_view kind = "tile.Fill";
  Region destination;
  ir::Expr value;

  static void parts(auto& self, auto& each) {
    each(self.value);
    each(self.destination);
  }
};

/// How warps should divide the accumulator.
enum class WarpPolicy : uint8_t { Square, FullRow, FullCol };

/// `c += op(a) @ op(b)` on the last two axes of each region; the others have extent 1, and the shapes agree.
/// `a` and `b` have one type and are shared or fragments; `c` is a fragment, and another buffer than they are.
struct Gemm {
  static constexpr std::string_view kind = "tile.Gemm";
  Region a;
  Region b;
  Region c;
  bool transpose_a = false;
  bool transpose_b = false;
  WarpPolicy policy = WarpPolicy::Square;
  ir::Expr clear;  ///< A bool: whether `c` is zeroed first.

  int64_t m() const { return c.extents[c.extents.size() - 2]; }
  int64_t n() const { return c.extents.back(); }
  int64_t k() const { return a.extents[a.extents.size() - (transpose_a ? 2 : 1)]; }

  static void parts(auto& self, auto& each) {
    each(self.clear);
    each(self.a);
    each(self.b);
    each(self.c);
  }
};

/// Whether a gemm in it has float32 or float8 operands, with which tensor cores keep fewer bits than float32 has.
bool has_float32_gemm(const ir::Function& function);

/// Combines the elements along an axis, in any order, after casting them to the destination's type. Both buffers are
/// shared or fragments. The destination has the source's shape with that axis left out or 1 long, or else the shape
/// (1).
struct Reduce {
  static constexpr std::string_view kind = "tile.Reduce";
  ir::Buffer source;
  ir::Buffer destination;
  int axis = 0;
  ir::Op op = ir::Op::Add;     ///< Add, Min or Max; on integers and bools also BitAnd, BitOr or BitXor.
  bool of_magnitudes = false;  ///< Whether the elements' signs are dropped first.
  bool clear = true;           ///< Else what the destination holds is combined too.

  static void parts(auto& self, auto& each) {
    each(self.source);
    each(self.destination);
  }
};

/// Replaces each element by the sum or the maximum of all up to it along an axis. The buffer is shared or a fragment.
struct Scan {
  static constexpr std::string_view kind = "tile.Scan";
  ir::Buffer buffer;
  int axis = 0;
  ir::Op op = ir::Op::Add;
  bool reverse = false;  ///< Whether it runs from the last element.

  static void parts(auto& self, auto& each) { each(self.buffer); }
};

/// Whether the threads of a block do it together: a tile operation or a Parallel loop.
bool is_collective(const ir::Stmt& stmt);

/// A loop nest from 0 whose iterations are independent, and are divided among the threads. The variables are int32
/// and the extents 1 or more. The body holds no tile operation and no other Parallel, and no Jump leaves it.
struct Parallel {
  static constexpr std::string_view kind = "tile.Parallel";
  std::vector<ir::Expr> vars;
  std::vector<int64_t> extents;
  ir::Stmt body;
  std::optional<FragmentLayout> layout;  ///< Which thread runs which iteration, once a pass has decided.
  /// Whether the iterations are a GPU's threads: in row-major order, iteration t runs on thread t, if there are enough.
  bool is_bound = false;

  static void parts(auto& self, auto& each) {
    for (auto& var : self.vars) each.define(var);
    each(self.body);
  }
};

/// Means what a serial For does. Up to `stages` copies of the tiles that it loads may be in flight.
struct Pipelined {
  static constexpr std::string_view kind = "tile.Pipelined";
  ir::Expr var;
  ir::Expr extent;
  ir::Stmt body;
  int stages = 0;

  static void parts(auto& self, auto& each) {
    each(self.extent);
    each.define(self.var);
    each(self.body);
  }
};

// The statements below are made by passes; a kernel as it was read holds none.

/// A hint that a region of a tensor will be read soon, if `condition` holds.
struct Prefetch {
  static constexpr std::string_view kind = "tile.Prefetch";
  ir::Expr condition;
  Region source;

  static void parts(auto& self, auto& each) {
    each(self.condition);
    each(self.source);
  }
};

/// Fixes where the elements of `buffer` lie: in memory, or for a fragment in the threads' registers.
struct SetLayout {
  static constexpr std::string_view kind = "tile.SetLayout";
  ir::Buffer buffer;
  std::optional<MemoryLayout> memory;
  std::optional<FragmentLayout> fragment;

  static void parts(auto& self, auto& each) { each(self.buffer); }
};

bool has_gemm(const ir::Stmt& body);

}  // namespace tw::tile
