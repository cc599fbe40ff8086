#pragma once

#include "deploy/program.h"
#include "tuner/advice.h"

namespace tw::tuner {

/// A kernel's tensors as a launch takes them. Where it was traced with these sizes watched, shapes follow them.
/// Throws Error for more tensors or axes than a launch may have.
std::vector<deploy::TensorForm> tensor_forms(const language::TracedKernel& traced, const SizeValues& sizes = {});

/// Builds the kernel. Throws BuildFailure and Error.
deploy::Program pack(const CompiledKernel& compiled, const runner::Device& device);

}  // namespace tw::tuner
