#pragma once

#include "compiler/compile/compile.h"
#include "runner/tensors/tensor.h"

namespace tw::test {

/// Runs generated CUDA on the host: the host's compiler builds the source, each thread is a coroutine, and each inline
/// instruction is carried out as the PTX manual describes it. So it tests our index arithmetic and synchronisation,
/// and not NVRTC or a GPU.
///
/// It is unkind: a warp runs as far as it can before the next starts, shared memory starts as NaN, and an asynchronous
/// copy spoils its destination at once but delivers only when waited for. Throws std::runtime_error on a fault.
void simulate_on_host(const CompiledKernel& kernel, const std::vector<tensors::TensorView>& tensors);

}  // namespace tw::test
