#pragma once

#include "compiler/ir/analyzer.h"
#include "compiler/ir/traverse.h"

namespace tw::ir {

/// Whether a value is an index or a bool that reads no memory, and is short enough to write out wherever it is used.
bool is_small_index(const Expr& value);

/// Simplifies every expression, writes small index variables out where they are used, and drops the branches that
/// are never taken and the loops that never repeat.
class Simplifier : public AnalyzingMutator {
 public:
  using AnalyzingMutator::AnalyzingMutator;
  Expr mutate(const Expr& expr) override;
  Stmt mutate(const Stmt& stmt) override;

 private:
  Stmt mutate_let(const Let& let, const Span& span);
  Stmt mutate_loop(const For& loop, const Span& span);

  Substitution inlined_;
};

}  // namespace tw::ir
