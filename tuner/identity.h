#pragma once

#include <string>
#include <vector>

#include "compiler/compile/compile.h"
#include "results/records.h"
#include "runner/problem.h"

// What makes two trials the same. Changing a hash here makes every store's trials stale.
namespace tw::tuner {

std::string tilewright_version();

/// The 128-bit xxHash of a list of texts, in hex.
std::string hash_of(const std::vector<std::string>& parts);

/// Of a file's contents. Throws Error.
std::string file_hash(const std::string& path);

/// Of the generated source, its asserts' messages, its launch recipe and its tensors. No path or line number counts.
std::string code_hash(const CompiledKernel& compiled);

/// Of the places in the kernel that a failed run's message may name.
std::string places_hash(const CompiledKernel& compiled);

/// Of the inputs, the expected outputs and the tolerances. Files count by their contents. Throws Error.
std::string data_hash(const runner::ProblemOptions& data);

/// Of the answer that this kernel, in the tile dialect, gives on the data with that hash.
std::string answer_hash(const ir::Module& reference, const std::string& data);

/// Of all but the code that decides an outcome.
std::string setting_hash(const runner::Device& device, const std::string& data);

/// The store's name for a problem on a device. Pass configs that only inspect are no part of it.
results::Problem stored_problem(const language::Kernel& kernel, const python::Arguments& arguments,
                                const python::Arguments& globals, const runner::DeviceInfo& device);

/// The model with what it runs: "NVIDIA H100 80GB HBM3, sm_90a", "Intel Xeon Gold 6338, 512-bit vectors".
std::string device_model(const runner::DeviceInfo& device);

}  // namespace tw::tuner
