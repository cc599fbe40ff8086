#pragma once

#include <unordered_map>
#include <vector>

#include "compiler/ir/expr.h"

namespace tw::language {

/// An index as a constant plus multiples of expressions that are not taken apart.
struct LinearForm {
  struct Term {
    ir::Expr atom;
    int64_t factor;
  };

  std::vector<Term> terms;
  int64_t constant = 0;
};

using LinearForms = std::unordered_map<const ir::ExprNode*, LinearForm>;

/// The form of an int32 or int64, in which the variables of `known` are replaced by their forms.
LinearForm linear_form(const ir::Expr& index, const LinearForms& known);

}  // namespace tw::language
