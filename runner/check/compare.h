#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/tensors/tensor.h"

namespace tw::check {

/// An element is right if `|actual - expected| <= atol + rtol * |expected|`. Both are finite.
struct Tolerance {
  double rtol = 0;
  double atol = 0;

  bool operator==(const Tolerance&) const = default;
};

/// How an output differs from the answer. Plain data; every number in it is finite.
struct Mismatch {
  std::string tensor;
  std::string message;  ///< One line for the user: the tensor, how many elements are wrong, and the first of them.
  int64_t count = 0;
  /// For `agree`: a few dozen of the wrong elements that hold numbers, by rising row-major index.
  std::vector<int64_t> sample_indices;
  std::vector<double> sample_values;
};

/// Compares every element of two tensors of one type and shape. A NaN matches only a NaN, an infinity only itself, and
/// poison only poison: a candidate must write just the elements that the answer has.
std::optional<Mismatch> compare(const tensors::TensorView& actual, const tensors::TensorView& expected,
                                const Tolerance& tolerance);

/// Whether two candidates are wrong in the same way: in much the same elements, with the same numbers there.
/// `tolerance` is that of the tensor that `a` names.
bool agree(const Mismatch& a, const Mismatch& b, const Tolerance& tolerance);

}  // namespace tw::check
