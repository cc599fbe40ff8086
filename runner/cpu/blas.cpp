#include "runner/cpu/blas.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "compiler/target/target.h"
#include "runner/cpu/onednn_matmul.h"
#include "runner/launch/recipe.h"
#include "runner/launch/shared_library.h"

namespace tw::runner {
namespace {

using launch::SharedLibrary;

struct BlasChoice {
  std::string file;
  std::string core;           ///< For OpenBLAS, which takes a CPU that is newer than itself for a very old one.
  bool by_primitive = false;  ///< For oneDNN, whose matmul primitive has other kernels and more types than its gemm.
};

bool is_installed(const std::string& file) {
  void* handle = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  return handle != nullptr && dlclose(handle) == 0;
}

std::vector<BlasChoice> blas_choices() {
  const char* named = std::getenv("TILEWRIGHT_BLAS");
  std::istringstream files(
      named != nullptr && *named != '\0'
          ? named
          : "libmkl_rt.so.3:libmkl_rt.so.2:libopenblas.so.0:libdnnl.so.3:libdnnl.so.2:libblis.so.4:libblas.so.3");
  const int vector_bytes = host_cpu_target().vector_bytes;
  std::vector<BlasChoice> choices;
  for (std::string file; std::getline(files, file, ':');) {
    if (file.empty()) continue;
    choices.push_back({file});
    if (vector_bytes >= 32 && file.find("openblas") != std::string::npos) {
      choices.push_back({file, vector_bytes == 64 ? "SkylakeX" : "Haswell"});
    }
    if (file.find("dnnl") != std::string::npos) choices.push_back({.file = file, .by_primitive = true});
  }
  return choices;
}

/// Null if the library lacks it.
template <typename Pointer>
Pointer optional_function(const SharedLibrary& library, const char* symbol) {
  try {
    return library.function<Pointer>(symbol);
  } catch (const launch::Failure&) {
    return nullptr;
  }
}

std::string blas_name(const SharedLibrary& library, const std::string& file) {
  if (const auto config = optional_function<const char* (*)()>(library, "openblas_get_config")) {
    std::string name;
    std::string version;
    std::istringstream(config()) >> name >> version;
    return fmt::format("{} {} ({})", name, version, library.function<const char* (*)()>("openblas_get_corename")());
  }
  if (const auto version = optional_function<const int* (*)()>(library, "dnnl_version")) {
    return fmt::format("oneDNN {}.{}.{}", version()[0], version()[1], version()[2]);
  }
  if (const auto describe = optional_function<void (*)(char*, int)>(library, "MKL_Get_Version_String")) {
    std::array<char, 256> text{};
    describe(text.data(), text.size() - 1);
    std::string version;
    std::istringstream words(text.data());
    while (words >> version && version != "Version") {
    }
    words >> version;
    return "MKL " + version.substr(0, version.find('-'));
  }
  const std::string name = std::filesystem::path(file).filename();
  return name == "libblas.so.3" ? name + ", which may be unoptimised" : name;
}

template <typename Scalar>
MatrixCall by_cblas(const SharedLibrary& library, const char* symbol, const LibraryGemm& p, int lda, int ldb) {
  constexpr int kRowMajor = 101;
  constexpr int kAsItIs = 111;
  const auto gemm = library.function<void (*)(int, int, int, int, int, int, Scalar, const void*, int, const void*, int,
                                              Scalar, void*, int)>(symbol);
  return [=](const void* a, const void* b, void* c) {
    gemm(kRowMajor, kAsItIs + p.a_transposed, kAsItIs + p.b_transposed, p.m, p.n, p.k, 1, a, lda, b, ldb, p.accumulates,
         c, p.n);
  };
}

MatrixCall matrix_call(const SharedLibrary& library, const LibraryGemm& p, const std::string& types) {
  const auto lda = static_cast<int>(p.a_transposed ? p.m : p.k);
  const auto ldb = static_cast<int>(p.b_transposed ? p.k : p.n);
  const char ta = p.a_transposed ? 'T' : 'N';
  const char tb = p.b_transposed ? 'T' : 'N';
  using Size = int64_t;
  if (types == "float32 to float32") {
    const auto gemm = optional_function<int (*)(char, char, Size, Size, Size, float, const void*, Size, const void*,
                                                Size, float, void*, Size)>(library, "dnnl_sgemm");
    if (gemm == nullptr) return by_cblas<float>(library, "cblas_sgemm", p, lda, ldb);
    return [=](const void* a, const void* b, void* c) {
      gemm(ta, tb, p.m, p.n, p.k, 1, a, lda, b, ldb, p.accumulates, c, p.n);
    };
  }
  if (types == "float64 to float64") return by_cblas<double>(library, "cblas_dgemm", p, lda, ldb);
  if (types == "bfloat16 to float32") {
    const bool is_mkl = optional_function<void*>(library, "cblas_gemm_bf16bf16f32") != nullptr;
    return by_cblas<float>(library, is_mkl ? "cblas_gemm_bf16bf16f32" : "cblas_sbgemm", p, lda, ldb);
  }
  if (types != "int8 to int32") throw launch::Failure("a CPU's BLAS does not multiply " + types);
  const auto gemm =
      library.function<int (*)(char, char, char, Size, Size, Size, float, const void*, Size, int8_t, const void*, Size,
                               int8_t, float, void*, Size, const int32_t*)>("dnnl_gemm_s8s8s32");
  return [=](const void* a, const void* b, void* c) {
    const int32_t offset = 0;
    gemm(ta, tb, 'F', p.m, p.n, p.k, 1, a, lda, 0, b, ldb, 0, p.accumulates, c, p.n, &offset);
  };
}

}  // namespace

BlasCall open_blas(const LibraryGemm& product, const std::vector<tensors::TensorView>& tensors, int threads) {
  const std::vector<BlasChoice> choices = blas_choices();
  if (product.variant >= std::ssize(choices)) throw launch::Failure(kNoSuchVariant);
  if (std::max({product.m, product.n, product.k}) > INT_MAX)
    throw launch::Failure("the matrices are too large for a BLAS");
  const auto& [file, core, by_primitive] = choices[product.variant];
  for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"}) {
    setenv(name, std::to_string(threads).c_str(), 1);
  }
  if (!core.empty()) setenv("OPENBLAS_CORETYPE", core.c_str(), 1);
  // The plain BLAS may take minutes, only to lose.
  const bool is_spared =
      file == "libblas.so.3" && std::any_of(choices.begin(), choices.begin() + product.variant,
                                            [](const BlasChoice& better) { return is_installed(better.file); });
  if (is_spared || !is_installed(file)) throw launch::Failure(kNotInstalled);
  const SharedLibrary library(file, SharedLibrary::Lifetime::Process);
  const tensors::TensorView &a = tensors.at(product.a), &b = tensors.at(product.b), &c = tensors.at(product.c);
  const std::string input = to_string(a.spec.type);
  const std::string output = to_string(c.spec.type);
  const MatrixCall call = by_primitive ? onednn_matmul(library, product, input, output)
                                       : matrix_call(library, product, input + " to " + output);
  const std::array steps = {a.spec.bytes() / product.batch, b.spec.bytes() / product.batch,
                            c.spec.bytes() / product.batch};
  return {blas_name(library, file) + (by_primitive ? " (matmul)" : ""),
          [=, batch = product.batch, a = a.data, b = b.data, c = c.data] {
            for (int64_t n = 0; n < batch; ++n) call(a + n * steps[0], b + n * steps[1], c + n * steps[2]);
          }};
}

}  // namespace tw::runner
