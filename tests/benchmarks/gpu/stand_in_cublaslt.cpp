// A stand-in for cuBLASLt beside that for the driver. It multiplies column-major matrices as cuBLAS's manual says, and
// refuses what the manual rules out for float8. Its second algorithm takes a quarter of the made-up time of the others.

#include <cublasLt.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <map>

#include "tests/runner/stand_in/context.h"
#include "tests/runner/stand_in/gpu.h"

namespace {

constexpr int64_t kSpan = 128;

struct Matrix {
  cudaDataType type;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int32_t batch = 1;
  int64_t stride = 0;
  int64_t start = 0;  ///< Of the matrix of the batch that is being read.

  float at(const void* data, int64_t row, int64_t column) const {
    const int64_t index = start + column * leading + row;
    if (type == CUDA_R_32F) return static_cast<const float*>(data)[index];
    if (type == CUDA_R_16F) return static_cast<const _Float16*>(data)[index];
    if (type == CUDA_R_16BF) return std::bit_cast<float>(uint32_t{static_cast<const uint16_t*>(data)[index]} << 16);
    const uint32_t bits = static_cast<const uint8_t*>(data)[index];
    return std::ldexp(std::bit_cast<float>((bits & 0x80) << 24 | (bits & 0x7F) << 20), 127 - 7);
  }

  void put(void* data, int64_t row, int64_t column, float value) const {
    if (type == CUDA_R_32F) {
      static_cast<float*>(data)[start + column * leading + row] = value;
      return;
    }
    const uint32_t bits = type == CUDA_R_16F ? std::bit_cast<uint16_t>(static_cast<_Float16>(value))
                                             : (std::bit_cast<uint32_t>(value) + 0x8000) >> 16;
    static_cast<uint16_t*>(data)[start + column * leading + row] = bits;
  }
};

using Attributes = std::map<cublasLtMatmulDescAttributes_t, uint64_t>;

/// Of the element k of that row of op(A) or column of op(B).
float scale_of(uint64_t mode, uint64_t address, int64_t outer, int64_t outer_size, int64_t k, int64_t depth) {
  const auto* scales = reinterpret_cast<const float*>(address);
  if (scales == nullptr) return 1;
  if (mode == CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F) return scales[k / kSpan * outer_size + outer];
  const int64_t padded_spans = (depth + 4 * kSpan - 1) / (4 * kSpan) * 4;
  return scales[mode == CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F ? outer / kSpan * padded_spans + k / kSpan : 0];
}

template <class Handle, class Value>
cublasStatus_t create(Handle* handle, const Value& value) {
  *handle = reinterpret_cast<Handle>(new Value(value));
  return CUBLAS_STATUS_SUCCESS;
}

template <class Value>
cublasStatus_t destroy(void* handle) {
  delete static_cast<Value*>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

template <class Value>
Value& as(void* handle) {
  return *static_cast<Value*>(handle);
}

}  // namespace

const char* cublasLtGetStatusName(cublasStatus_t) { return "a stand-in's error"; }
size_t cublasLtGetVersion() { return 130002; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create(handle, 0); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy<int>(handle); }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* handle) { return create(handle, 0); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t handle) { return destroy<int>(handle); }
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t handle) { return destroy<Attributes>(handle); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t handle) { return destroy<Matrix>(handle); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* handle, cublasComputeType_t sums,
                                        cudaDataType_t factors) {
  return (sums == CUBLAS_COMPUTE_32F || sums == CUBLAS_COMPUTE_32F_FAST_TF32) && factors == CUDA_R_32F
             ? create(handle, Attributes())
             : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* handle, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
  return create(handle, Matrix{type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading});
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle, cublasLtMatrixLayoutAttribute_t which,
                                                const void* value, size_t bytes) {
  const bool is_count = which == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT && bytes == sizeof(int32_t);
  if (!is_count && (which != CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET || bytes != sizeof(int64_t)))
    return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(is_count ? static_cast<void*>(&as<Matrix>(handle).batch) : &as<Matrix>(handle).stride, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t, cublasLtMatmulPreferenceAttributes_t,
                                                    const void*, size_t bytes) {
  return bytes == sizeof(uint64_t) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle, cublasLtMatmulDescAttributes_t which,
                                              const void* value, size_t bytes) {
  const bool is_pointer =
      which == CUBLASLT_MATMUL_DESC_A_SCALE_POINTER || which == CUBLASLT_MATMUL_DESC_B_SCALE_POINTER;
  if (bytes != (is_pointer ? sizeof(void*) : sizeof(int32_t))) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&as<Attributes>(handle)[which], value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t, int most,
                                              cublasLtMatmulHeuristicResult_t results[], int* count) {
  const Matrix &left = as<Matrix>(a), &right = as<Matrix>(b), &out = as<Matrix>(d);
  const bool transposes = as<Attributes>(operation)[CUBLASLT_MATMUL_DESC_TRANSA] == CUBLAS_OP_T;
  const bool flips = as<Attributes>(operation)[CUBLASLT_MATMUL_DESC_TRANSB] == CUBLAS_OP_T;
  if ((transposes ? left.rows : left.columns) != (flips ? right.columns : right.rows) ||
      (transposes ? left.columns : left.rows) != out.rows || (flips ? right.rows : right.columns) != out.columns) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (left.type == CUDA_R_8F_E4M3 &&
      (!transposes || left.leading % 16 != 0 || out.rows % 8 != 0 || out.columns % 4 != 0))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  for (*count = 0; *count < most && *count < 3; ++*count) results[*count] = {.algo = {{static_cast<uint64_t>(*count)}}};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void*, cublasLtMatrixLayout_t, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algorithm, void*, size_t,
                              cudaStream_t stream) {
  const auto work = [=, set = as<Attributes>(operation), left = as<Matrix>(a_layout), right = as<Matrix>(b_layout),
                     out = as<Matrix>(d_layout), factor = *static_cast<const float*>(alpha),
                     kept = *static_cast<const float*>(beta),
                     is_fast = algorithm->data[0] == 1](CUctx_st& gpu) mutable {
    const bool transposes = set[CUBLASLT_MATMUL_DESC_TRANSA] == CUBLAS_OP_T;
    const uint64_t a_mode = set[CUBLASLT_MATMUL_DESC_A_SCALE_MODE],
                   a_scales = set[CUBLASLT_MATMUL_DESC_A_SCALE_POINTER];
    const uint64_t b_mode = set[CUBLASLT_MATMUL_DESC_B_SCALE_MODE],
                   b_scales = set[CUBLASLT_MATMUL_DESC_B_SCALE_POINTER];
    const bool flips = set[CUBLASLT_MATMUL_DESC_TRANSB] == CUBLAS_OP_T;
    const int64_t depth = flips ? right.columns : right.rows;
    for (int64_t column = 0; column < out.batch * out.columns; ++column) {
      const int64_t n = column % out.columns;
      for (Matrix* matrix : {&left, &right, &out}) matrix->start = column / out.columns * matrix->stride;
      for (int64_t m = 0; m < out.rows; ++m) {
        float sum = 0;
        for (int64_t k = 0; k < depth; ++k) {
          sum += (transposes ? left.at(a, k, m) : left.at(a, m, k)) * (flips ? right.at(b, n, k) : right.at(b, k, n)) *
                 scale_of(a_mode, a_scales, m, out.rows, k, depth) *
                 scale_of(b_mode, b_scales, n, out.columns, k, depth);
        }
        out.put(d, m, n, factor * sum + (kept == 0 ? 0 : kept * out.at(d, m, n)));
      }
    }
    tw::stand_in::elapse(gpu, "library_gemm", (is_fast ? 1 : 4) * tw::stand_in::kBlockNanoseconds);
  };
  const bool is_queued = tw::stand_in::enqueue(stream, true, work) == CUDA_SUCCESS;
  return is_queued ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}
