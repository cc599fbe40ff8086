#pragma once

#include "runner/tensors/tensor.h"

namespace tw::check {

/// What a tensor holds.
struct Census {
  int64_t unwritten = 0;   ///< Elements that hold poison.
  int64_t not_finite = 0;  ///< Not counting those.
  double largest = 0;      ///< The greatest magnitude of the rest.
};

Census take_census(const tensors::TensorView& tensor);

}  // namespace tw::check
