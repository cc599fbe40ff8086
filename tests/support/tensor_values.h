#pragma once

#include <vector>

#include "runner/tensors/elements.h"

namespace tw::test {

using Numbers = std::vector<double>;

inline Numbers numbers_in(const tensors::TensorView& tensor) {
  Numbers numbers(tensor.spec.element_count());
  tensors::decode(tensor.spec.type, tensor.data, std::ssize(numbers), numbers.data());
  return numbers;
}

inline void set_numbers(const tensors::TensorView& tensor, const Numbers& numbers) {
  for (int64_t index = 0; index < tensor.spec.element_count(); ++index) {
    tensors::set_element(tensor, index, numbers.at(index));
  }
}

/// A tensor named "X".
inline tensors::Tensor tensor_of(std::string_view type, std::vector<int64_t> shape, const Numbers& numbers = {}) {
  tensors::Tensor tensor({"X", ir::parse_type(type).value(), std::move(shape)});
  if (!numbers.empty()) set_numbers(tensor.view(), numbers);
  return tensor;
}

}  // namespace tw::test
