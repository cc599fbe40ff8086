#pragma once

#include <unordered_map>

#include "compiler/ir/stmt.h"

namespace tw::tile {

/// Asks that a shared buffer start at a multiple of `bytes`, a power of two, in its block's memory. It may stand
/// anywhere in the buffer's scope, counts as no access, and lasts until memory is planned.
struct AlignStorage {
  static constexpr std::string_view kind = "tile.AlignStorage";
  static constexpr int64_t kMostBytes = 1024;
  ir::Buffer buffer;
  int64_t bytes = 1;

  static void parts(auto& self, auto& each) { each(self.buffer); }
};

/// In bytes.
using Alignments = std::unordered_map<ir::Buffer, int64_t>;

/// For each buffer that `stmt` annotates, the strictest alignment.
Alignments alignments_in(const ir::Stmt& stmt);

/// `stmt` with an annotation after the allocation of each of these buffers.
ir::Stmt with_alignments(const ir::Stmt& stmt, const Alignments& alignments);

}  // namespace tw::tile
