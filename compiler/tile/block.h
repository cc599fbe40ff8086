#pragma once

#include "compiler/tile/operations.h"

// Blocks: computations whose iteration space and accesses are declared, so that their loops can be rearranged.
namespace tw::tile {

struct BlockAxis {
  ir::Expr var;
  int64_t extent = 0;
  bool reduces = false;

  static void parts(auto& self, auto& each) { each.define(self.var); }
};

/// Inside its block, `buffer` stands for a region of another. Its axis `a` runs along the source's `axes[a]`.
struct MatchBufferRegion {
  ir::Buffer buffer;
  Region source;
  std::vector<int> axes;

  static void parts(auto& self, auto& each) {
    each(self.source);
    each.define(self.buffer);
  }
};

struct Block {
  std::string name;
  std::vector<BlockAxis> axes;
  std::vector<MatchBufferRegion> matches;
  std::vector<Region> reads;
  std::vector<Region> writes;
  ir::Stmt body;

  static void parts(auto& self, auto& each) {
    each(self.axes);
    each(self.matches);
    each(self.reads);
    each(self.writes);
    each(self.body);
  }
};

/// Runs a block once, with a value for each of its axes.
struct BlockRealize {
  static constexpr std::string_view kind = "tile.BlockRealize";
  std::vector<ir::Expr> values;
  Block block;

  static void parts(auto& self, auto& each) {
    each(self.values);
    each(self.block);
  }
};

/// The block `c[i, j] += a[i, k] * b[k, j]` of a gemm, with the axes i, j and k. It ignores `clear`.
Block gemm_block(const Gemm& gemm, const Span& span);

/// The block `destination[i, j] = source[i, j]` (or `source[j, i]`) on the regions' last two axes, with the axes i and
/// j.
Block copy_block(const Region& source, bool transpose, const Region& destination, const Span& span);

/// The element (row, column) of a region's last two axes.
std::vector<ir::Expr> matrix_element(const Region& region, const ir::Expr& row, const ir::Expr& column,
                                     bool transpose = false);

}  // namespace tw::tile
