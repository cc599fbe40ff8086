#pragma once

#include "runner/tensors/tensor.h"

// Elements of any scalar type as numbers. Conversions are those of ir::Op::Cast.
namespace tw::tensors {

void decode(ir::Type type, const std::byte* elements, int64_t count, double* values);
void encode(ir::Type type, const double* values, int64_t count, std::byte* elements);

/// Exact for every integer type; `type` is one, or bool.
void decode(ir::Type type, const std::byte* elements, int64_t count, int64_t* values);
void encode(ir::Type type, const int64_t* values, int64_t count, std::byte* elements);

/// Casts `count` elements. The two ranges do not overlap.
void convert(ir::Type from_type, const std::byte* from, int64_t count, ir::Type to_type, std::byte* to);

/// `value` toward zero. What an int64 or uint64 cannot hold, NaN included, gives 0.
int64_t truncate_to_integer(double value);

/// The largest relative error of rounding to a float type: half of the gap above 1.
double unit_roundoff(ir::Type type);

/// The element at a row-major index.
double get_element(const TensorView& tensor, int64_t index);
void set_element(const TensorView& tensor, int64_t index, double value);

}  // namespace tw::tensors
