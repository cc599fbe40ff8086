#pragma once

#include "compiler/tile/operations.h"

namespace tw::tile {

/// The buffers that some code may read and write, each once, in order of appearance.
struct Effects {
  std::vector<ir::Buffer> read;
  std::vector<ir::Buffer> written;

  bool reads(const ir::Buffer& buffer) const;
  bool writes(const ir::Buffer& buffer) const;
  bool touches(const ir::Buffer& buffer) const { return reads(buffer) || writes(buffer); }
  /// All that is read or written.
  std::vector<ir::Buffer> touched() const;
  void add(const Effects& other);
};

/// Taking an address counts as reading and writing. Allocating and prefetching count as neither.
Effects effects_of(const ir::Stmt& stmt);
Effects effects_of(const ir::Expr& expr);

/// The buffer whose every element this copy, fill or Parallel loop is seen to write, if it writes no other and does not
/// read it; else null.
ir::Buffer overwritten_by(const ir::Stmt& stmt);

}  // namespace tw::tile
