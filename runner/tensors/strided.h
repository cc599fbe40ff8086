#pragma once

#include "compiler/ir/stmt.h"
#include "runner/tensors/tensor.h"

// The .npy file of a function's param. For one with strides, it holds the elements in the declared shape, with no gaps.
namespace tw::tensors {

/// Leaves the gaps as they are. Throws Error.
void read_param(const std::string& path, const ir::Function& function, const TensorView& param);
void write_param(const std::string& path, const ir::Function& function, const TensorView& param);

}  // namespace tw::tensors
