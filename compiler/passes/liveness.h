#pragma once

#include <set>
#include <utility>

#include "compiler/ir/stmt.h"

namespace tw::passes {

/// Which shared buffers hold something of use at the same time. A buffer is free from its last read until a statement
/// overwrites all of it, inside loops too.
class Liveness {
 public:
  explicit Liveness(const ir::Stmt& body);

  bool overlap(const ir::Buffer& a, const ir::Buffer& b) const { return pairs_.contains({a, b}); }

 private:
  using Buffers = std::set<ir::Buffer>;

  /// What is live before `stmt`, given what is live after it. With `notes`, adds the pairs that it finds.
  Buffers before(const ir::Stmt& stmt, Buffers live, bool notes);
  void use(const std::vector<ir::Buffer>& buffers, Buffers& live, bool notes);

  std::set<std::pair<ir::Buffer, ir::Buffer>> pairs_;
};

}  // namespace tw::passes
