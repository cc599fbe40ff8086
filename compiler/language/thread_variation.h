#pragma once

#include <unordered_set>

#include "compiler/ir/stmt.h"

namespace tw::language {

/// What differs among the threads of an outermost loop over a thread index.
class ThreadVariation {
 public:
  explicit ThreadVariation(const ir::Stmt& loop);

  bool varies(const ir::Expr& expr) const;

  /// Whether it is a local buffer that is the same in every thread, and that the block must keep as one: it steers a
  /// barrier or a tile operation, or it comes from outside the loop. Any other that the loop writes counts as varying.
  bool is_common(const ir::Buffer& buffer) const { return common_.contains(buffer.get()); }

 private:
  // Of variables and buffers alike.
  std::unordered_set<const void*> varying_;
  std::unordered_set<const void*> common_;
};

}  // namespace tw::language
