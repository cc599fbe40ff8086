#include "compiler/tile/alignment.h"

#include <algorithm>

#include "compiler/ir/traverse.h"

namespace tw::tile {

Alignments alignments_in(const ir::Stmt& stmt) {
  Alignments alignments;
  for_each_stmt(stmt, [&](const ir::Stmt& part) {
    const auto* align = part.as<AlignStorage>();
    if (align != nullptr) alignments[align->buffer] = std::max(alignments[align->buffer], align->bytes);
  });
  return alignments;
}

ir::Stmt with_alignments(const ir::Stmt& stmt, const Alignments& alignments) {
  return rewrite_stmts(stmt, [&](const ir::Stmt& part) {
    const auto* allocate = part.as<ir::Allocate>();
    const auto found = allocate ? alignments.find(allocate->buffer) : alignments.end();
    return found == alignments.end() ? part : ir::seq({part, {AlignStorage{found->first, found->second}, part.span()}});
  });
}

}  // namespace tw::tile
