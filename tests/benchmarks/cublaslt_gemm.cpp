#include "tests/benchmarks/cublaslt_gemm.h"

#include <array>

#include "compiler/source/error.h"

// cuBLASLt's matrices are column-major, so it sees each of ours transposed, and is asked for C' = B' A'.
namespace tw::benchmarks {
namespace {

constexpr uint64_t kWorkspaceBytes = uint64_t{32} << 20;
constexpr size_t kA = 0;
constexpr size_t kB = 1;
constexpr size_t kC = 2;

cudaDataType data_type(ir::Type type) {
  if (type == ir::kFloat16) return CUDA_R_16F;
  if (type == ir::kBFloat16) return CUDA_R_16BF;
  if (type == ir::kFloat32) return CUDA_R_32F;
  throw Error({}, "there is no baseline for " + ir::to_string(type));
}

}  // namespace

CublasLtGemm::CublasLtGemm(const launch::Driver& driver, const std::vector<tensors::TensorSpec>& tensors,
                           bool allow_tf32)
    : workspace_(driver, kWorkspaceBytes) {
  cublasLtHandle_t handle = nullptr;
  require(api_.cublasLtCreate(&handle));
  handle_ = {handle, api_.cublasLtDestroy};

  cublasLtMatmulDesc_t product = nullptr;
  require(api_.cublasLtMatmulDescCreate(&product, allow_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
                                        CUDA_R_32F));
  product_ = {product, api_.cublasLtMatmulDescDestroy};

  for (const tensors::TensorSpec& tensor : tensors) {
    cublasLtMatrixLayout_t layout = nullptr;
    const int64_t row_length = tensor.shape[1];
    require(api_.cublasLtMatrixLayoutCreate(&layout, data_type(tensor.type), row_length, tensor.shape[0], row_length));
    layouts_.emplace_back(layout, api_.cublasLtMatrixLayoutDestroy);
  }
}

std::vector<cublasLtMatmulAlgo_t> CublasLtGemm::algorithms() const {
  cublasLtMatmulPreference_t preference = nullptr;
  require(api_.cublasLtMatmulPreferenceCreate(&preference));
  const launch::Owned<cublasLtMatmulPreference_t> owner(preference, api_.cublasLtMatmulPreferenceDestroy);
  require(api_.cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                    &kWorkspaceBytes, sizeof(kWorkspaceBytes)));

  std::array<cublasLtMatmulHeuristicResult_t, 16> proposals{};
  int count = 0;
  require(api_.cublasLtMatmulAlgoGetHeuristic(handle_.get(), product_.get(), layouts_[kB].get(), layouts_[kA].get(),
                                              layouts_[kC].get(), layouts_[kC].get(), preference, proposals.size(),
                                              proposals.data(), &count));
  std::vector<cublasLtMatmulAlgo_t> usable;
  for (int index = 0; index < count; ++index) {
    if (proposals[index].state == CUBLAS_STATUS_SUCCESS) usable.push_back(proposals[index].algo);
  }
  if (usable.empty()) throw Error({}, "cuBLASLt has no algorithm for this problem");
  return usable;
}

void CublasLtGemm::launch(const cublasLtMatmulAlgo_t& algorithm, const std::vector<CUdeviceptr>& tensors,
                          const launch::Stream& stream) const {
  const auto pointer = [](CUdeviceptr address) { return reinterpret_cast<void*>(address); };
  const float alpha = 1;
  const float beta = 0;
  require(api_.cublasLtMatmul(handle_.get(), product_.get(), &alpha, pointer(tensors[kB]), layouts_[kB].get(),
                              pointer(tensors[kA]), layouts_[kA].get(), &beta, pointer(tensors[kC]), layouts_[kC].get(),
                              pointer(tensors[kC]), layouts_[kC].get(), &algorithm, pointer(workspace_.address()),
                              kWorkspaceBytes, stream.get()));
}

void CublasLtGemm::require(cublasStatus_t status) const {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error({}, std::string("cuBLASLt failed with ") + api_.cublasLtGetStatusName(status));
}

}  // namespace tw::benchmarks
