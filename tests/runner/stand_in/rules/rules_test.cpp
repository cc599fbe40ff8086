#include <cuda.h>
#include <sys/wait.h>

#include <array>
#include <numeric>

#include "tests/runner/stand_in/gpu.h"
#include "tests/runner/surroundings.h"
#include "tests/support/catch.h"

// The stand-in driver is of use only if it refuses what a real one does.
namespace tw::stand_in {
namespace {

/// Each thread of a grid of 1 x 2 x 3 blocks of 2 x 3 x 4 writes its number at that index.
constexpr const char* kNumbering = R"(
.address_size 64
.visible .entry number(.param .u64 out) {
  .reg .b32 %r<3>;
  .reg .b64 %rd<3>;
  mov.u32 %r0, %ctaid.z;
  mov.u32 %r1, %ctaid.y;
  mad.lo.u32 %r0, %r0, 2, %r1;
  mov.u32 %r1, %tid.z;
  mad.lo.u32 %r0, %r0, 4, %r1;
  mov.u32 %r1, %tid.y;
  mad.lo.u32 %r0, %r0, 3, %r1;
  mov.u32 %r1, %tid.x;
  mad.lo.u32 %r0, %r0, 2, %r1;
  ld.param.u64 %rd0, [out];
  mad.wide.u32 %rd0, %r0, 4, %rd0;
  st.global.u32 [%rd0], %r0;
  ret;
})";

using Numbers = std::array<int, 144>;

CUresult load(CUmodule* module, const std::string& target) {
  return cuModuleLoadData(module, (".version 8.0\n.target " + target + kNumbering).c_str());
}

/// GPU 0 is an sm_80 and GPU 1 an sm_90, each with a MiB. The one made last is current.
struct Gpu {
  explicit Gpu(CUdevice ordinal) : device(ordinal) {
    const test::ScopedVariable gpus("STAND_IN_GPUS", "80 90");
    const test::ScopedVariable memory("STAND_IN_MEMORY", "1048576");
    REQUIRE(cuInit(0) == CUDA_SUCCESS);
    REQUIRE(cuDevicePrimaryCtxRetain(&context, device) == CUDA_SUCCESS);
    REQUIRE(cuCtxSetCurrent(context) == CUDA_SUCCESS);
    REQUIRE(cuMemAlloc(&out, sizeof(Numbers)) == CUDA_SUCCESS);
    REQUIRE(cuStreamCreate(&stream, CU_STREAM_DEFAULT) == CUDA_SUCCESS);
    REQUIRE(load(&module, device == 0 ? "sm_80" : "sm_90a") == CUDA_SUCCESS);
    REQUIRE(cuModuleGetFunction(&function, module, "number") == CUDA_SUCCESS);
  }

  ~Gpu() {
    cuCtxSetCurrent(context);
    cuModuleUnload(module);
    cuStreamDestroy(stream);
    cuDevicePrimaryCtxRelease(device);
  }

  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  CUresult launch(CUdeviceptr to, const CUlaunchConfig& config = {1, 2, 3, 2, 3, 4}) const {
    void* param = &to;
    return cuLaunchKernelEx(&config, function, &param, nullptr);
  }

  CUdevice device;
  CUcontext context = nullptr;
  CUdeviceptr out = 0;
  CUstream stream = nullptr;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
};

/// For what spoils a process for good.
bool holds_in_a_child(const auto& condition) {
  const pid_t child = fork();
  if (child == 0) _exit(condition() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST_CASE("A launch in three dimensions runs on poisoned memory, and no sooner than it must") {
  const Gpu gpu(0);
  REQUIRE(gpu.launch(gpu.out) == CUDA_SUCCESS);
  CHECK(*reinterpret_cast<const int*>(gpu.out) == -1);

  Numbers expected{};
  std::iota(expected.begin(), expected.end(), 0);
  Numbers found{};
  REQUIRE(cuMemcpyDtoH(found.data(), gpu.out, sizeof(found)) == CUDA_SUCCESS);
  CHECK(found == expected);
  CHECK_THAT(stand_in_instructions(), HasText("mad.wide.u32\n"));
}

TEST_CASE("A bad launch is refused at once, and does no harm") {
  const Gpu gpu(1);
  CHECK(gpu.launch(gpu.out, {0, 1, 1, 1, 1, 1}) == CUDA_ERROR_INVALID_VALUE);
  CHECK(gpu.launch(gpu.out, {1, 65536, 1, 1, 1, 1}) == CUDA_ERROR_INVALID_VALUE);
  CHECK(gpu.launch(gpu.out, {1, 1, 1, 33, 32, 1}) == CUDA_ERROR_INVALID_VALUE);
  CHECK(gpu.launch(gpu.out, {1, 1, 1, 1, 1, 65}) == CUDA_ERROR_INVALID_VALUE);
  CHECK(cuLaunchKernel(gpu.function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr) == CUDA_ERROR_INVALID_VALUE);

  const CUlaunchConfig greedy{1, 1, 1, 1, 1, 1, kSharedBytes};
  CHECK(gpu.launch(gpu.out, greedy) == CUDA_ERROR_INVALID_VALUE);
  CHECK(cuFuncSetAttribute(gpu.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kSharedBytes) ==
        CUDA_SUCCESS);
  CHECK(gpu.launch(gpu.out, greedy) == CUDA_SUCCESS);

  CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  const CUlaunchConfig clustered{1, 2, 3, 2, 3, 4, 0, nullptr, &cluster, 1};
  cluster.value.clusterDim = {1, 1, 2};
  CHECK(gpu.launch(gpu.out, clustered) == CUDA_ERROR_INVALID_CLUSTER_SIZE);
  cluster.value.clusterDim = {1, 2, 3};
  CHECK(gpu.launch(gpu.out, clustered) == CUDA_SUCCESS);
  CHECK(cuStreamSynchronize(nullptr) == CUDA_SUCCESS);
}

TEST_CASE("Memory, streams and functions belong to one GPU") {
  const Gpu first(0);
  const Gpu second(1);
  CHECK(first.launch(second.out) == CUDA_ERROR_INVALID_HANDLE);
  CHECK(cuMemsetD8Async(second.out, 0, 4, first.stream) == CUDA_ERROR_INVALID_HANDLE);
  CHECK(cuMemsetD8Async(first.out, 0, 4, second.stream) == CUDA_ERROR_INVALID_VALUE);
  CHECK(cuMemsetD8Async(second.out, 0, 4, second.stream) == CUDA_SUCCESS);
  CHECK(cuMemsetD8Async(second.out + 1, 0, sizeof(Numbers), second.stream) == CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE("A kernel's fault shows at the next synchronisation, and then in all work on every GPU") {
  const Gpu first(0);
  const Gpu second(1);
  CHECK(holds_in_a_child([&] {
    CUdeviceptr more = 0;
    return second.launch(first.out) == CUDA_SUCCESS && cuMemAlloc(&more, 4) == CUDA_SUCCESS &&
           cuStreamSynchronize(second.stream) == CUDA_ERROR_ILLEGAL_ADDRESS &&
           second.launch(second.out) == CUDA_ERROR_ILLEGAL_ADDRESS && cuCtxSetCurrent(first.context) == CUDA_SUCCESS &&
           cuMemAlloc(&more, 4) == CUDA_ERROR_ILLEGAL_ADDRESS;
  }));
}

TEST_CASE("Each GPU runs out of its own memory, and freeing gives it back") {
  constexpr size_t kMost = 1'000'000;
  CUdeviceptr held = 0;
  CUdeviceptr more = 0;
  const Gpu first(0);
  CHECK(cuMemAlloc(&held, kMost) == CUDA_SUCCESS);
  const Gpu second(1);
  CHECK(cuMemAlloc(&held, kMost) == CUDA_SUCCESS);
  CHECK(cuMemAlloc(&more, kMost) == CUDA_ERROR_OUT_OF_MEMORY);
  CHECK(cuMemFree(held) == CUDA_SUCCESS);
  CHECK(cuMemFree(held) == CUDA_ERROR_INVALID_VALUE);
  CHECK(cuMemAlloc(&more, kMost) == CUDA_SUCCESS);
}

TEST_CASE("PTX loads on its own chip and on later ones") {
  CUmodule module = nullptr;
  const Gpu first(0);
  CHECK(load(&module, "sm_90a") == CUDA_ERROR_INVALID_PTX);
  CHECK(cuModuleLoadData(&module, "no PTX") == CUDA_ERROR_INVALID_IMAGE);
  const Gpu second(1);
  REQUIRE(load(&module, "sm_80") == CUDA_SUCCESS);
  CHECK(cuModuleUnload(module) == CUDA_SUCCESS);
}

TEST_CASE("A tensor map needs Hopper, and rows that are multiples of 16 bytes") {
  const auto encode = [](const Gpu& gpu, cuuint64_t stride) {
    const std::array<cuuint64_t, 2> shape = {4, 4};
    const std::array<cuuint32_t, 2> box = {4, 4};
    const std::array<cuuint32_t, 2> steps = {1, 1};
    CUtensorMap map;
    return cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, reinterpret_cast<void*>(gpu.out),
                                  shape.data(), &stride, box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                                  CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                  CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  CHECK(encode(Gpu(0), 32) == CUDA_ERROR_NOT_SUPPORTED);
  CHECK(encode(Gpu(1), 32) == CUDA_SUCCESS);
  CHECK(encode(Gpu(1), 24) == CUDA_ERROR_INVALID_VALUE);
}

}  // namespace
}  // namespace tw::stand_in
