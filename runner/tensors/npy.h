#pragma once

#include <string>

#include "runner/tensors/tensor.h"

// NumPy's .npy files. NumPy has no bfloat16, so such a tensor is written as float32, which loses nothing, and read
// from any float file or from a file of its raw bits (uint16, int16, or the 2-byte void that ml_dtypes saves).
namespace tw::tensors {

/// Fills `tensor` from a file of its shape. Floats of another width are rounded; integers of another type must fit.
/// Throws Error, naming the file, for anything else.
void read_npy(const std::string& path, const TensorView& tensor);

/// The shape of the array in a file. Throws Error.
std::vector<int64_t> npy_shape(const std::string& path);

/// Throws Error if the file cannot be written.
void write_npy(const std::string& path, const TensorView& tensor);

}  // namespace tw::tensors
