#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/ir/expr.h"

// Sizes that are known only at run time. They may stand in tensors' shapes, in grids and in any integer expression.
namespace tw::ir {

struct Size {
  std::string name;
  int64_t low = 1;  ///< Both ends are included, and are multiples of `multiple`.
  int64_t high = 1;
  int64_t multiple = 1;

  bool operator==(const Size&) const = default;
};

/// Its value, as an int32.
Expr size_value(const Size& size, const Span& span);

/// Whether it is the call that `size_value` makes, which gives a size over its multiple.
bool is_size(const Expr& expr);
Size size_of(const Expr& call);

/// Whether it is made of constants and at least one size.
bool follows_sizes(const Expr& expr);

/// Such an expression, or a constant, in postfix: "M 63 + 64 //". The operators are Python's, with "min" and "max" as
/// "<?" and ">?".
std::string to_formula(const Expr& expr);

/// Each axis at its longest; `static_shape` for a buffer that has one.
std::vector<int64_t> largest_shape(const Buffer& buffer);
/// A number that an axis is sure to be a multiple of: its length, if that is static.
int64_t known_multiple(const Expr& extent);

}  // namespace tw::ir
