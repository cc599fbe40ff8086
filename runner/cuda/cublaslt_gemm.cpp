#include "runner/cuda/cublaslt_gemm.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <string>

#include "compiler/source/error.h"

// cuBLASLt's matrices are column-major, so it sees each of ours transposed, and is asked for C' = B' A'.
// What it calls A is thus our B.
namespace tw::runner {
namespace {

constexpr uint64_t kWorkspaceBytes = uint64_t{32} << 20;

cudaDataType data_type(const std::string& name) {
  if (name == "float16") return CUDA_R_16F;
  if (name == "bfloat16") return CUDA_R_16BF;
  if (name == "float8_e4m3fn") return CUDA_R_8F_E4M3;
  if (name == "float8_e5m2") return CUDA_R_8F_E5M2;
  if (name == "float32") return CUDA_R_32F;
  if (name == "int8") return CUDA_R_8I;
  if (name == "int32") return CUDA_R_32I;
  throw Error({}, "there is no cuBLASLt baseline for " + name);
}

}  // namespace

template <class Value>
void CublasLtGemm::set(cublasLtMatmulDescAttributes_t attribute, Value value) const {
  require(api_.cublasLtMatmulDescSetAttribute(operation_.get(), attribute, static_cast<const void*>(&value),
                                              sizeof(Value)));
}

CublasLtGemm::CublasLtGemm(const launch::Driver& driver, const GpuProduct& product)
    : product_(product), workspace_(driver, kWorkspaceBytes) {
  cublasLtHandle_t handle = nullptr;
  require(api_.cublasLtCreate(&handle));
  handle_ = {handle, api_.cublasLtDestroy};

  cublasLtMatmulDesc_t operation = nullptr;
  const bool is_integer = product.input_type == "int8";
  const cublasComputeType_t floats =
      product.input_type == "float32" ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  require(api_.cublasLtMatmulDescCreate(&operation, is_integer ? CUBLAS_COMPUTE_32I : floats,
                                        is_integer ? CUDA_R_32I : CUDA_R_32F));
  operation_ = {operation, api_.cublasLtMatmulDescDestroy};

  a_layout_ = row_major(product.input_type, product.rows, product.depth, product.a_transposed);
  b_layout_ = row_major(product.input_type, product.depth, product.columns, product.b_transposed);
  c_layout_ = row_major(product.output_type, product.rows, product.columns, false);
  if (product.b_transposed) set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  if (product.a_transposed) set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_T);
  if (product.a_scales == nullptr) return;
  set<int32_t>(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F);
  set<int32_t>(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F);
  set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, product.b_scales);
  set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, product.a_scales);
}

std::string CublasLtGemm::name() const {
  const size_t version = api_.cublasLtGetVersion();
  return fmt::format("cuBLASLt {}.{}.{}", version / 10000, version / 100 % 100, version % 100);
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
  const uint32_t alpha = product_.input_type == "int8" ? 1 : std::bit_cast<uint32_t>(1.0F);
  const uint32_t beta = product_.accumulates ? alpha : 0;
  require(api_.cublasLtMatmul(handle_.get(), operation_.get(), &alpha, product_.b, b_layout_.get(), product_.a,
                              a_layout_.get(), &beta, product_.c, c_layout_.get(), product_.c, c_layout_.get(),
                              &algorithm, reinterpret_cast<void*>(workspace_.address()), kWorkspaceBytes,
                              stream.get()));
}

CublasLtGemm::Layout CublasLtGemm::row_major(const std::string& type, int64_t rows, int64_t columns,
                                             bool transposed) const {
  cublasLtMatrixLayout_t layout = nullptr;
  const int64_t row_length = transposed ? rows : columns;
  require(
      api_.cublasLtMatrixLayoutCreate(&layout, data_type(type), row_length, transposed ? columns : rows, row_length));
  Layout owner(layout, api_.cublasLtMatrixLayoutDestroy);
  if (product_.batch == 1) return owner;
  const int64_t stride = rows * columns;
  require(api_.cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &product_.batch,
                                                sizeof(int32_t)));
  require(api_.cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride,
                                                sizeof(stride)));
  return owner;
}

void CublasLtGemm::require(cublasStatus_t status) const {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error({}, std::string("cuBLASLt failed with ") + api_.cublasLtGetStatusName(status));
}

}  // namespace tw::runner
