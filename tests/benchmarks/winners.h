#pragma once

#include <string>
#include <vector>

#include "runner/device.h"

namespace tw::benchmarks {

/// For each result in a file that `tune --json` wrote, the problem's and the winner's arguments together.
std::vector<language::Arguments> read_winners(const std::string& path);

/// The program's A[M, K], B[K, N] and C[M, N]. Throws Error if its tensors are not those.
std::vector<tensors::TensorSpec> matrices_of(const runner::Program& program);

double median(std::vector<double> samples);

}  // namespace tw::benchmarks
