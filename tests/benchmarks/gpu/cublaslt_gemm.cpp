#include "tests/benchmarks/gpu/cublaslt_gemm.h"

#include <array>
#include <string>

#include "compiler/source/error.h"

// cuBLASLt's matrices are column-major, so it sees each of ours transposed, and is asked for C' = B' A'.
// What it calls A is thus our B.
namespace tw::benchmarks {
namespace {

constexpr uint64_t kWorkspaceBytes = uint64_t{32} << 20;

cudaDataType data_type(const std::string& name) {
  if (name == "float16") return CUDA_R_16F;
  if (name == "bfloat16") return CUDA_R_16BF;
  if (name == "float8_e4m3fn") return CUDA_R_8F_E4M3;
  throw Error({}, "there is no baseline for " + name);
}

}  // namespace

template <class Value>
void CublasLtGemm::set(cublasLtMatmulDescAttributes_t attribute, Value value) const {
  require(api_.cublasLtMatmulDescSetAttribute(operation_.get(), attribute, static_cast<const void*>(&value),
                                              sizeof(Value)));
}

CublasLtGemm::CublasLtGemm(const launch::Driver& driver, const Product& product)
    : workspace_(driver, kWorkspaceBytes), a_(product.a), b_(product.b), c_(product.c) {
  cublasLtHandle_t handle = nullptr;
  require(api_.cublasLtCreate(&handle));
  handle_ = {handle, api_.cublasLtDestroy};

  cublasLtMatmulDesc_t operation = nullptr;
  require(api_.cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  operation_ = {operation, api_.cublasLtMatmulDescDestroy};

  const cudaDataType type = data_type(product.input_type);
  a_layout_ = row_major(type, product.rows, product.depth);
  c_layout_ = row_major(data_type(product.output_type), product.rows, product.columns);
  if (type == CUDA_R_8F_E4M3) {
    b_layout_ = row_major(type, product.columns, product.depth);
    set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  } else {
    b_layout_ = row_major(type, product.depth, product.columns);
  }
  if (product.a_scales == nullptr) return;
  set<int32_t>(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F);
  set<int32_t>(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F);
  set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, product.b_scales);
  set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, product.a_scales);
}

std::vector<cublasLtMatmulAlgo_t> CublasLtGemm::algorithms() const {
  cublasLtMatmulPreference_t preference = nullptr;
  require(api_.cublasLtMatmulPreferenceCreate(&preference));
  const launch::Owned<cublasLtMatmulPreference_t> owner(preference, api_.cublasLtMatmulPreferenceDestroy);
  require(api_.cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                    &kWorkspaceBytes, sizeof(kWorkspaceBytes)));

  std::array<cublasLtMatmulHeuristicResult_t, 16> proposals{};
  int count = 0;
  const cublasStatus_t status = api_.cublasLtMatmulAlgoGetHeuristic(
      handle_.get(), operation_.get(), b_layout_.get(), a_layout_.get(), c_layout_.get(), c_layout_.get(), preference,
      proposals.size(), proposals.data(), &count);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
  require(status);
  std::vector<cublasLtMatmulAlgo_t> usable;
  for (int index = 0; index < count; ++index) {
    if (proposals[index].state == CUBLAS_STATUS_SUCCESS) usable.push_back(proposals[index].algo);
  }
  return usable;
}

void CublasLtGemm::launch(const cublasLtMatmulAlgo_t& algorithm, const launch::Stream& stream) const {
  const float alpha = 1;
  const float beta = 0;
  require(api_.cublasLtMatmul(handle_.get(), operation_.get(), &alpha, b_, b_layout_.get(), a_, a_layout_.get(), &beta,
                              c_, c_layout_.get(), c_, c_layout_.get(), &algorithm,
                              reinterpret_cast<void*>(workspace_.address()), kWorkspaceBytes, stream.get()));
}

CublasLtGemm::Layout CublasLtGemm::row_major(cudaDataType type, int64_t rows, int64_t columns) const {
  cublasLtMatrixLayout_t layout = nullptr;
  const int64_t row_length = columns;
  require(api_.cublasLtMatrixLayoutCreate(&layout, type, row_length, rows, row_length));
  return {layout, api_.cublasLtMatrixLayoutDestroy};
}

void CublasLtGemm::require(cublasStatus_t status) const {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error({}, std::string("cuBLASLt failed with ") + api_.cublasLtGetStatusName(status));
}

}  // namespace tw::benchmarks
