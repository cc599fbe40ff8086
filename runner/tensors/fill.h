#pragma once

#include "runner/tensors/random.h"
#include "runner/tensors/tensor.h"

namespace tw::tensors {

/// The source of a named tensor's random values.
Random random_for(const std::string& name, uint64_t seed);

/// Floats uniform from -1 to 1, signed integers from -3 to 3, unsigned ones from 0 to 6, fair bools.
/// The values depend only on `seed` and the tensor's name and type, on every machine.
void fill_random(const TensorView& tensor, uint64_t seed);

/// Marks every element as not yet written: floats with a signalling NaN, which no arithmetic yields, and other types
/// with bytes of 0xA5.
void fill_poison(const TensorView& tensor);

/// Whether the element at a row-major index holds the bits that `fill_poison` writes. Never for 8-bit and 16-bit
/// integers, where those are as likely a result as any.
bool is_poison(const TensorView& tensor, int64_t index);

}  // namespace tw::tensors
