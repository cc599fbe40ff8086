// The library behind arena.py. It brings the product's launcher and timer into a Python process, so that our kernels,
// cuBLASLt, PyTorch and Triton work on the same memory and are timed alike.
//
// Each function returns null, or a message that lives until the next failure.

#include <algorithm>
#include <cstddef>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "runner/cuda/cublaslt_gemm.h"
#include "runner/cuda/kernel_timer.h"
#include "runner/launch/cuda/cuda_kernel.h"
#include "tests/benchmarks/gpu/recipe_text.h"

using namespace tw;

/// A runner::GpuProduct as arena.py passes it. A float8 B is transposed, as it has no other order.
struct Product {
  int64_t rows, columns, depth;
  const char *input_type, *output_type;
  void *a, *b, *c, *a_scales, *b_scales;
};

struct Arena {
  explicit Arena(int ordinal) : context(driver, ordinal) {}

  launch::Driver driver;
  launch::Context context;
  /// It blocks, so it is ordered with the default stream, which PyTorch and Triton use.
  launch::Stream stream{driver};
  runner::KernelTimer timer{context, stream};
  std::map<CUdeviceptr, launch::DeviceMemory> memory;
  std::vector<std::function<void()>> launches;
};

namespace {

const char* attempt(const std::function<void()>& action) {
  static std::string message;
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    return (message = error.what()).c_str();
  }
}

}  // namespace

extern "C" {

const char* arena_open(Arena** arena, int ordinal) {
  return attempt([&] { *arena = new Arena(ordinal); });
}

const char* arena_close(Arena* arena) {
  return attempt([&] { delete arena; });
}

/// Frees every allocation and launch.
const char* arena_clear(Arena* arena) {
  return attempt([&] {
    arena->stream.synchronize();
    arena->launches.clear();
    arena->memory.clear();
  });
}

const char* arena_allocate(Arena* arena, size_t bytes, CUdeviceptr* address) {
  return attempt([&] {
    launch::DeviceMemory memory(arena->driver, bytes);
    *address = memory.address();
    arena->memory.emplace(*address, std::move(memory));
  });
}

const char* arena_upload(Arena* arena, CUdeviceptr address, const void* from) {
  return attempt([&] { arena->memory.at(address).upload(from); });
}

const char* arena_download(Arena* arena, CUdeviceptr address, void* to) {
  return attempt([&] { arena->memory.at(address).download(to); });
}

/// This and the next add launches, which are numbered from 0, and say how many there now are.
const char* arena_add_kernel(Arena* arena, const char* cubin, size_t bytes, const char* steps,
                             const CUdeviceptr* tensors, size_t tensor_count, size_t* launches) {
  return attempt([&] {
    const launch::Recipe recipe{.steps = benchmarks::steps_from_text(steps)};
    const auto kernel = std::make_shared<launch::CudaKernel>(arena->driver, std::string(cubin, bytes), recipe);
    const std::vector<CUdeviceptr> addresses(tensors, tensors + tensor_count);
    arena->launches.emplace_back([=] { kernel->launch(arena->stream, addresses); });
    *launches = arena->launches.size();
  });
}

/// One launch for each algorithm of cuBLASLt.
const char* arena_add_product(Arena* arena, const Product* product, size_t* launches) {
  return attempt([&] {
    const auto [rows, columns, depth, input_type, output_type, a, b, c, a_scales, b_scales] = *product;
    const bool b_transposed = std::string(input_type).starts_with("float8");
    const auto gemm = std::make_shared<runner::CublasLtGemm>(
        arena->driver, runner::GpuProduct{rows, columns, depth, input_type, output_type, a, b, c, false, b_transposed,
                                          false, 1, a_scales, b_scales});
    for (const cublasLtMatmulAlgo_t& algorithm : gemm->algorithms())
      arena->launches.emplace_back([=] { gemm->launch(algorithm, arena->stream); });
    *launches = arena->launches.size();
  });
}

const char* arena_launch(Arena* arena, size_t number) {
  return attempt([&] { arena->launches.at(number)(); });
}

/// Runs `work` once to learn its kernels, and then once for each sample.
const char* arena_time(Arena* arena, void (*work)(), int count, double* samples_us) {
  return attempt([&] {
    const runner::Workload workload{.launch = work, .kernels = arena->timer.kernels_of(work)};
    std::ranges::copy(arena->timer.samples_us(workload, count), samples_us);
  });
}

/// `text` has room for 100 bytes, which are zero.
const char* arena_timing_method(Arena* arena, char* text) {
  return attempt([&] { arena->timer.method().copy(text, 99); });
}

}  // extern "C"
