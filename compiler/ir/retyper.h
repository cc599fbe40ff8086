#pragma once

#include "compiler/ir/traverse.h"

namespace tw::ir {

/// A substitution that may change a type: an int32 variable may become an int64 value, or the reverse. The change
/// spreads through arithmetic, indices, lets and loops, and is cast back wherever else the value is used.
///
/// The statements of another dialect may declare types of their own, so they are refused with std::logic_error.
class Retyper : public Mutator {
 public:
  explicit Retyper(Substitution values = {}) : values_(std::move(values)) {}

  /// Keeps the type of `expr` as a whole.
  Expr mutate(const Expr& expr) override { return cast(expr->type, retyped(expr)); }
  Stmt mutate(const Stmt& stmt) override;

 protected:
  /// `expr` in whatever type the change gives it.
  virtual Expr retyped(const Expr& expr);
  /// The type in which to compute `original`, now that its widest operand has the type `widest`.
  virtual Type computing_type(const Expr& /*original*/, Type widest) const { return widest; }
  virtual bool accepts(const Stmt& stmt) const;

 private:
  Expr retyped_operation(const Expr& expr);
  std::vector<Expr> retyped_all(const std::vector<Expr>& exprs);
  Expr rebound(const Expr& var, Type type);

  Substitution values_;
};

}  // namespace tw::ir
