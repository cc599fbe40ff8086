#pragma once

#include "compiler/ir/traverse.h"
#include "compiler/tile/analyzer.h"

namespace tw::passes {

/// Follows the values of index variables and of one-element local buffers through a walk in program order.
class KnownValues {
 public:
  /// What each local buffer holds, where that is known.
  using Locals = std::unordered_map<ir::Buffer, ir::Expr>;

  explicit KnownValues(tile::Analyzer& analyzer) : analyzer_(analyzer) {}

  /// `expr` in terms of the loops' variables, and of variables that stand for what locals hold now.
  ir::Expr written_out(const ir::Expr& expr) const;

  /// Steps over a statement that holds no other.
  void follow(const ir::Stmt& stmt);
  /// Keeps of each local only the bounds that hold however often the stores in `stmt` run.
  void widen(const ir::Stmt& stmt);

  Locals locals;

 private:
  ir::Expr unknown(const ir::Buffer& local, ir::Interval range);
  bool keeps_within(const ir::Stmt& stmt, const ir::Buffer& local, ir::Interval range);

  tile::Analyzer& analyzer_;
  ir::Substitution variables_;
};

}  // namespace tw::passes
