#pragma once

#include <string>
#include <variant>
#include <vector>

#include "compiler/source/span.h"
#include "runner/tensors/tensor.h"

namespace tw::tensors {

using Number = std::variant<int64_t, double>;

double to_double(const Number& number);

/// What a tensor holds before a run, said without a file.
struct Description {
  enum class Kind : uint8_t {
    Uniform,      ///< `numbers` are the range's two ends, both included; with none, the range is `fill_random`'s.
    Normal,       ///< The mean and the standard deviation.
    Permutation,  ///< Distinct integers of a range; with none, from 0 to the last element's index.
    Constant,     ///< One number.
    Values,       ///< Every element, in row-major order.
  };

  Kind kind = Kind::Uniform;
  std::vector<Number> numbers;
  bool sorted = false;  ///< Along the last axis.
  bool ends = false;    ///< Each sorted row starts and ends with the ends of the range.
  Span place;
};

/// Equal for descriptions that say the same. It is part of a trial's identity.
std::string to_string(const Description& description);

/// Throws Error, at the description's place, unless it can fill a tensor of this type and shape.
void require_fit(const Description& description, const TensorSpec& spec);

/// The values depend only on the description, `seed` and the tensor's spec, on every machine. Throws as `require_fit`.
void fill_described(const TensorView& tensor, const Description& description, uint64_t seed);

}  // namespace tw::tensors
