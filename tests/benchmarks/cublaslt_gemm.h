#pragma once

#include <cublasLt.h>

#include <vector>

#include "runner/launch/cuda/resources.h"
#include "runner/tensors/tensor.h"
#include "runner/toolchain/cuda/toolkit.h"

namespace tw::benchmarks {

/// The row-major product C = A B by cuBLASLt, summed in float32, in the current context. Throws Error.
class CublasLtGemm {
 public:
  /// `tensors` describes A, B and C.
  CublasLtGemm(const launch::Driver& driver, const std::vector<tensors::TensorSpec>& tensors, bool allow_tf32);

  /// What its heuristic proposes, with 32 MiB of workspace. Never empty.
  std::vector<cublasLtMatmulAlgo_t> algorithms() const;

  /// `tensors` has the addresses of A, B and C.
  void launch(const cublasLtMatmulAlgo_t& algorithm, const std::vector<CUdeviceptr>& tensors,
              const launch::Stream& stream) const;

 private:
  struct Library {
    launch::SharedLibrary library = toolchain::open_toolkit_library(toolchain::toolkit_library_name("cublasLt"));
    TW_IMPORT(cublasLtGetStatusName);
    TW_IMPORT(cublasLtCreate);
    TW_IMPORT(cublasLtDestroy);
    TW_IMPORT(cublasLtMatmulDescCreate);
    TW_IMPORT(cublasLtMatmulDescDestroy);
    TW_IMPORT(cublasLtMatrixLayoutCreate);
    TW_IMPORT(cublasLtMatrixLayoutDestroy);
    TW_IMPORT(cublasLtMatmulPreferenceCreate);
    TW_IMPORT(cublasLtMatmulPreferenceSetAttribute);
    TW_IMPORT(cublasLtMatmulPreferenceDestroy);
    TW_IMPORT(cublasLtMatmulAlgoGetHeuristic);
    TW_IMPORT(cublasLtMatmul);
  };

  void require(cublasStatus_t status) const;

  Library api_;
  launch::DeviceMemory workspace_;
  launch::Owned<cublasLtHandle_t> handle_;
  launch::Owned<cublasLtMatmulDesc_t> product_;
  std::vector<launch::Owned<cublasLtMatrixLayout_t>> layouts_;
};

}  // namespace tw::benchmarks
