#pragma once

#include <cstdint>
#include <vector>

#include "compiler/ir/expr.h"

namespace tw::ir {

/// An index as a sum of multiples of atoms, and a constant. An atom is any expression that is no such sum.
struct Linear {
  struct Term {
    Expr atom;
    int64_t scale;
  };

  std::vector<Term> terms;  ///< No two have equal atoms, and no scale is 0.
  int64_t offset = 0;

  static Linear of(const Expr& atom) { return {{{atom, 1}}, 0}; }

  /// Adds `scale * other`.
  void add(const Linear& other, int64_t scale = 1);
  /// The atom, if the sum is that alone.
  Expr sole_atom() const;
  /// The greatest number that divides every scale and the offset; 0 for the sum 0.
  int64_t divisor() const;

  /// Splits the sum into `factor * first + second`. `first` takes the terms that `factor` divides, and leaves an
  /// offset from 0 to below `factor`.
  std::pair<Linear, Linear> split(int64_t factor) const;

  /// The sum as an expression, largest scales first.
  Expr to_expr(Type type, const Span& span) const;
};

}  // namespace tw::ir
