#include "runner/check/census.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runner/tensors/elements.h"
#include "runner/tensors/fill.h"

namespace tw::check {

Census take_census(const tensors::TensorView& tensor) {
  constexpr int64_t kChunk = 1024;
  const ir::Type type = tensor.spec.type;
  const int64_t total = tensor.spec.element_count();
  Census census;
  std::array<double, kChunk> values;
  for (int64_t first = 0; first < total; first += kChunk) {
    const int64_t count = std::min(kChunk, total - first);
    tensors::decode(type, tensor.data + first * type.bytes(), count, values.data());
    for (int64_t i = 0; i < count; ++i) {
      const bool finite = std::isfinite(values[i]);
      if ((!finite || !type.is_float()) && tensors::is_poison(tensor, first + i)) {
        ++census.unwritten;
      } else if (!finite) {
        ++census.not_finite;
      } else {
        census.largest = std::max(census.largest, std::abs(values[i]));
      }
    }
  }
  return census;
}

}  // namespace tw::check
