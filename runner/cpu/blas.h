#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runner/library_gemm.h"

namespace tw::runner {

struct BlasCall {
  std::string name;  ///< The library and its version.
  std::function<void()> run;
};

/// Opens the library that the product's variant names, for that many threads. It changes the environment, and a
/// library's threads stay, so a process should open only one. Throws launch::Failure if it is missing or unfit.
BlasCall open_blas(const LibraryGemm& product, const std::vector<tensors::TensorView>& tensors, int threads);

}  // namespace tw::runner
