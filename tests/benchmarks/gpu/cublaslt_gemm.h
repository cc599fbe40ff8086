#pragma once

#include <cublasLt.h>

#include <cstdint>
#include <vector>

#include "runner/launch/cuda/resources.h"
#include "runner/toolchain/cuda/toolkit.h"

namespace tw::benchmarks {

/// The row-major C[rows, columns] = A[rows, depth] B, summed in float32. arena.py has the same struct.
struct Product {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  const char* input_type;  ///< B is [depth, columns], but [columns, depth] for float8, which has no other order.
  const char* output_type;
  void* a;
  void* b;
  void* c;
  /// Null, or float32 factors: [depth / 128, rows] for A, and [columns / 128, depth / 128] for B, whose rows are padded
  /// to a multiple of 4. See cuBLAS's manual, "128-element 1D and 128x128 2D Block Scaling For FP8 Data Types".
  void* a_scales;
  void* b_scales;
};

/// A Product by cuBLASLt, in the current context. Throws Error.
class CublasLtGemm {
 public:
  CublasLtGemm(const launch::Driver& driver, const Product& product);

  /// What its heuristic proposes, with 32 MiB of workspace. Empty if it does not support the product.
  std::vector<cublasLtMatmulAlgo_t> algorithms() const;

  void launch(const cublasLtMatmulAlgo_t& algorithm, const launch::Stream& stream) const;

 private:
  struct Library {
    launch::SharedLibrary library = toolchain::open_toolkit_library(toolchain::toolkit_library_name("cublasLt"));
    TW_IMPORT(cublasLtGetStatusName);
    TW_IMPORT(cublasLtCreate);
    TW_IMPORT(cublasLtDestroy);
    TW_IMPORT(cublasLtMatmulDescCreate);
    TW_IMPORT(cublasLtMatmulDescSetAttribute);
    TW_IMPORT(cublasLtMatmulDescDestroy);
    TW_IMPORT(cublasLtMatrixLayoutCreate);
    TW_IMPORT(cublasLtMatrixLayoutDestroy);
    TW_IMPORT(cublasLtMatmulPreferenceCreate);
    TW_IMPORT(cublasLtMatmulPreferenceSetAttribute);
    TW_IMPORT(cublasLtMatmulPreferenceDestroy);
    TW_IMPORT(cublasLtMatmulAlgoGetHeuristic);
    TW_IMPORT(cublasLtMatmul);
  };
  using Layout = launch::Owned<cublasLtMatrixLayout_t>;

  Layout row_major(cudaDataType type, int64_t rows, int64_t columns) const;
  template <class Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) const;
  void require(cublasStatus_t status) const;

  Library api_;
  launch::DeviceMemory workspace_;
  launch::Owned<cublasLtHandle_t> handle_;
  launch::Owned<cublasLtMatmulDesc_t> operation_;
  void* a_;
  void* b_;
  void* c_;
  Layout a_layout_;
  Layout b_layout_;
  Layout c_layout_;
};

}  // namespace tw::benchmarks
