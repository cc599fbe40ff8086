#pragma once

#include <cublasLt.h>

#include <cstdint>
#include <string>
#include <vector>

#include "runner/launch/cuda/resources.h"
#include "runner/toolchain/cuda/toolkit.h"

namespace tw::runner {

/// The row-major C[rows, columns] = A[rows, depth] B[depth, columns], summed in float32 or int32. Float32 operands are
/// multiplied as TF32.
struct GpuProduct {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  std::string input_type;
  std::string output_type;
  void* a = nullptr;
  void* b = nullptr;
  void* c = nullptr;
  bool a_transposed = false;
  bool b_transposed = false;
  bool accumulates = false;
  int32_t batch = 1;
  /// Null, or float32 factors: [depth / 128, rows] for A, and [columns / 128, depth / 128] for B, whose rows are padded
  /// to a multiple of 4. See cuBLAS's manual, "128-element 1D and 128x128 2D Block Scaling For FP8 Data Types".
  void* a_scales = nullptr;
  void* b_scales = nullptr;
};

/// A product by cuBLASLt, in the current context. Throws Error.
class CublasLtGemm {
 public:
  CublasLtGemm(const launch::Driver& driver, const GpuProduct& product);

  /// "cuBLASLt 13.0.2".
  std::string name() const;
  /// What its heuristic proposes, with 32 MiB of workspace. Empty if it does not support the product.
  std::vector<cublasLtMatmulAlgo_t> algorithms() const;
  void launch(const cublasLtMatmulAlgo_t& algorithm, const launch::Stream& stream) const;

 private:
  struct Library {
    launch::SharedLibrary library = toolchain::open_toolkit_library(toolchain::toolkit_library_name("cublasLt"));
    TW_IMPORT(cublasLtGetStatusName);
    TW_IMPORT(cublasLtGetVersion);
    TW_IMPORT(cublasLtCreate);
    TW_IMPORT(cublasLtDestroy);
    TW_IMPORT(cublasLtMatmulDescCreate);
    TW_IMPORT(cublasLtMatmulDescSetAttribute);
    TW_IMPORT(cublasLtMatmulDescDestroy);
    TW_IMPORT(cublasLtMatrixLayoutCreate);
    TW_IMPORT(cublasLtMatrixLayoutSetAttribute);
    TW_IMPORT(cublasLtMatrixLayoutDestroy);
    TW_IMPORT(cublasLtMatmulPreferenceCreate);
    TW_IMPORT(cublasLtMatmulPreferenceSetAttribute);
    TW_IMPORT(cublasLtMatmulPreferenceDestroy);
    TW_IMPORT(cublasLtMatmulAlgoGetHeuristic);
    TW_IMPORT(cublasLtMatmul);
  };
  using Layout = launch::Owned<cublasLtMatrixLayout_t>;

  Layout row_major(const std::string& type, int64_t rows, int64_t columns, bool transposed) const;
  template <class Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) const;
  void require(cublasStatus_t status) const;

  Library api_;
  GpuProduct product_;
  launch::DeviceMemory workspace_;
  launch::Owned<cublasLtHandle_t> handle_;
  launch::Owned<cublasLtMatmulDesc_t> operation_;
  Layout a_layout_;
  Layout b_layout_;
  Layout c_layout_;
};

}  // namespace tw::runner
