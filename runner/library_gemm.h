#pragma once

#include <cstdint>
#include <vector>

#include "runner/tensors/parameters.h"

namespace tw::runner {

/// A matrix product of a problem's tensors by a vendor's library, as a baseline: C[m, n] = A[m, k] B[k, n].
struct LibraryGemm {
  int a = 0;  ///< Which params.
  int b = 0;
  int c = 0;
  int64_t batch = 1;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  bool a_transposed = false;
  bool b_transposed = false;
  bool accumulates = false;
  /// Which of cuBLASLt's algorithms, or which of a CPU's libraries, from 0. Negative for a program that is no such
  /// call.
  int variant = -1;
};

/// The message of a variant past the last.
inline constexpr const char* kNoSuchVariant = "there is no other variant";

/// The message of a variant whose library this machine lacks.
inline constexpr const char* kNotInstalled = "the library is not installed";

/// Every way in which the shapes of two inputs and an output make a product. Only a run shows which one is right.
std::vector<LibraryGemm> products_of(const std::vector<tensors::Parameter>& params);

}  // namespace tw::runner
