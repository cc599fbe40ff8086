#include <cuda.h>
#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <functional>
#include <iterator>
#include <list>
#include <map>
#include <optional>
#include <sstream>
#include <utility>
#include <vector>

#include "tests/runner/stand_in/gpu.h"

struct CUctx_st {};
struct CUstream_st {};
struct CUevent_st {
  std::optional<uint64_t> time_ns;
};
struct CUfunc_st {
  const char* name;
  std::function<CUresult(float* x, float* y, float* s, int i)> thread;
  int max_shared_bytes = 48 << 10;
};
struct CUmod_st {
  std::string image;
  std::list<CUfunc_st> functions;
  CUdeviceptr assert_record = 0;  ///< The variable of that name.
};

namespace tw::stand_in {
namespace {

struct State {
  std::optional<std::vector<int>> capabilities;  ///< Set by cuInit.
  CUctx_st context;
  CUresult fault = CUDA_SUCCESS;  ///< Sticky.
  std::map<CUdeviceptr, std::vector<char>> memory;
  std::map<void*, std::vector<char>> mapped;  ///< Host memory that the GPU can reach.
  std::vector<std::function<void()>> queue;
  uint64_t clock_ns = 1;
  bool cache_is_warm = false;
  Listener listener = nullptr;
} state;

thread_local CUcontext current = nullptr;

CUresult readiness() {
  if (!state.capabilities) return CUDA_ERROR_NOT_INITIALIZED;
  return current == nullptr ? CUDA_ERROR_INVALID_CONTEXT : state.fault;
}

/// Does something that needs a sound context, if its arguments are `valid`.
CUresult perform(bool valid, const std::function<void()>& action) {
  if (readiness() != CUDA_SUCCESS) return readiness();
  if (!valid) return CUDA_ERROR_INVALID_VALUE;
  action();
  return CUDA_SUCCESS;
}

CUresult enqueue(bool valid, const std::function<void()>& work) {
  return perform(valid, [&] { state.queue.push_back(work); });
}

CUresult drain() {
  for (const auto& work : std::exchange(state.queue, {})) {
    if (state.fault == CUDA_SUCCESS) work();
  }
  return readiness();
}

bool is_allocated(CUdeviceptr address, size_t bytes) {
  return std::ranges::any_of(state.memory, [&](const auto& block) {
    return address >= block.first && address + bytes <= block.first + block.second.size();
  });
}

void* on_host(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

void elapse(const char* kernel, uint64_t duration_ns) {
  const uint64_t start = state.clock_ns + kGapNanoseconds;
  state.clock_ns = start + duration_ns;
  if (state.listener != nullptr) state.listener(kernel, start, state.clock_ns);
}

/// The GPU's address for mapped memory is not the host's.
constexpr CUdeviceptr kMappedBit = CUdeviceptr{1} << 60;

/// As a generated kernel does whose assert of that number fails.
CUresult fail_assert(CUmodule module, unsigned number) {
  if (module->assert_record == 0) return CUDA_ERROR_LAUNCH_FAILED;
  void* record = on_host(*static_cast<CUdeviceptr*>(on_host(module->assert_record)) ^ kMappedBit);
  if (!state.mapped.contains(record)) return CUDA_ERROR_ILLEGAL_ADDRESS;
  *static_cast<unsigned*>(record) = number;
  return CUDA_ERROR_LAUNCH_FAILED;
}

std::vector<CUfunc_st> known_kernels(CUmodule module) {
  const auto sound = [](auto effect) {
    return [effect](float* x, float* y, float* s, int i) {
      effect(x, y, s, i);
      return CUDA_SUCCESS;
    };
  };
  const auto right = [](float* x, float* y, float* s, int i) {
    if (s[i] != 2 * x[i]) return CUDA_ERROR_LAUNCH_FAILED;
    y[i] = x[i] + 1;
    s[i] += x[i];
    return CUDA_SUCCESS;
  };
  const auto skip_last = [](float* x, float* y, float* s, int i) {
    if (i < 127) y[i] = x[i] + 1;
    s[i] += x[i];
  };
  return {{"right", right},
          {"skip_last", sound(skip_last)},
          {"spoil", sound([](float*, float* y, float*, int i) { y[i] += i == 5 ? 1 : 0; })},
          {"idle", sound([](auto...) {})},
          {"overrun", sound([](float*, float* y, float*, int) { y[128] = 0; })},
          {"underrun", sound([](float*, float*, float* s, int) { s[-2] = 0; })},
          {"change_input", sound([](float* x, float*, float*, int) { x[7] = 0; })},
          {"wild_write", [](auto...) { return CUDA_ERROR_ILLEGAL_ADDRESS; }},
          {"trap", [](auto...) { return CUDA_ERROR_LAUNCH_FAILED; }},
          {"fail_second_assert", [module](auto...) { return fail_assert(module, 2); }},
          {"hang", sound([](auto...) { pause(); })}};
}

}  // namespace

void set_listener(Listener listener) { state.listener = listener; }

}  // namespace tw::stand_in

using namespace tw::stand_in;

// cuda.h gives each of these C linkage and its versioned symbol. One with another signature would get neither.

CUresult cuDriverGetVersion(int* version) {
  *version = std::stoi(setting("STAND_IN_VERSION", std::to_string(CUDA_VERSION)));
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  std::istringstream text(setting("STAND_IN_GPUS", "90"));
  const std::vector<int> capabilities{std::istream_iterator<int>(text), {}};
  if (capabilities.empty()) return CUDA_ERROR_NO_DEVICE;
  state.capabilities = capabilities;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  switch (error) {
    case CUDA_ERROR_INVALID_VALUE: *name = "CUDA_ERROR_INVALID_VALUE"; break;
    case CUDA_ERROR_OUT_OF_MEMORY: *name = "CUDA_ERROR_OUT_OF_MEMORY"; break;
    case CUDA_ERROR_NO_DEVICE: *name = "CUDA_ERROR_NO_DEVICE"; break;
    case CUDA_ERROR_NOT_FOUND: *name = "CUDA_ERROR_NOT_FOUND"; break;
    case CUDA_ERROR_ILLEGAL_ADDRESS: *name = "CUDA_ERROR_ILLEGAL_ADDRESS"; break;
    case CUDA_ERROR_LAUNCH_FAILED: *name = "CUDA_ERROR_LAUNCH_FAILED"; break;
    default: *name = nullptr; return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) { return cuGetErrorName(error, text); }

CUresult cuDeviceGetCount(int* count) {
  if (!state.capabilities) return CUDA_ERROR_NOT_INITIALIZED;
  *count = static_cast<int>(state.capabilities->size());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  if (!state.capabilities) return CUDA_ERROR_NOT_INITIALIZED;
  *device = ordinal;
  return static_cast<size_t>(ordinal) < state.capabilities->size() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  std::snprintf(name, length, "Stand-in %d", state.capabilities->at(device));
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = state.capabilities->at(device) / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = state.capabilities->at(device) % 10; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = kProcessors; break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = kSharedBytes; break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 1024; break;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK: *value = 65536; break;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: *value = kCacheBytes; break;
    default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  // So that work sent to the wrong GPU fails, as its cubin would.
  if (state.capabilities->at(device) < 80) return CUDA_ERROR_INVALID_DEVICE;
  *context = &state.context;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }

CUresult cuCtxSetCurrent(CUcontext context) {
  current = context;
  return CUDA_SUCCESS;
}

// There is one queue, which is right only for streams that are ordered with the default one.
CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return perform(flags == CU_STREAM_DEFAULT, [&] { *stream = new CUstream_st; });
}

CUresult cuStreamSynchronize(CUstream) { return drain(); }

CUresult cuStreamDestroy(CUstream stream) {
  delete stream;
  return readiness();
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return perform((flags & CU_EVENT_DISABLE_TIMING) == 0, [&] { *event = new CUevent_st; });
}

CUresult cuEventRecord(CUevent event, CUstream) {
  event->time_ns.reset();
  return enqueue(true, [event] { event->time_ns = state.clock_ns; });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  if (!start->time_ns || !end->time_ns) return CUDA_ERROR_NOT_READY;
  return perform(true, [&] { *milliseconds = static_cast<float>(*end->time_ns - *start->time_ns) / 1e6F; });
}

CUresult cuEventDestroy(CUevent event) {
  drain();
  delete event;
  return readiness();
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  size_t used = bytes;
  for (const auto& [start, block] : state.memory) used += block.size();
  if (used > std::stoull(setting("STAND_IN_MEMORY", "1000000000"))) return CUDA_ERROR_OUT_OF_MEMORY;
  return perform(bytes > 0, [&] {
    std::vector<char> block(bytes, 0x55);
    *address = reinterpret_cast<CUdeviceptr>(block.data());
    state.memory[*address] = std::move(block);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  drain();
  return perform(state.memory.contains(address), [&] { state.memory.erase(address); });
}

CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned flags) {
  return perform(flags == CU_MEMHOSTALLOC_DEVICEMAP, [&] {
    std::vector<char> block(bytes, 0x55);
    *address = block.data();
    state.mapped[*address] = std::move(block);
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* mapped, void* address, unsigned flags) {
  return perform(state.mapped.contains(address) && flags == 0,
                 [&] { *mapped = reinterpret_cast<CUdeviceptr>(address) | kMappedBit; });
}

CUresult cuMemFreeHost(void* address) {
  drain();
  return perform(state.mapped.contains(address), [&] { state.mapped.erase(address); });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  drain();
  return perform(is_allocated(to, bytes), [&] { std::memcpy(on_host(to), from, bytes); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  drain();
  return perform(is_allocated(from, bytes), [&] { std::memcpy(to, on_host(from), bytes); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream) {
  return enqueue(is_allocated(to, bytes) && is_allocated(from, bytes), [=] {
    std::memcpy(on_host(to), on_host(from), bytes);
    state.cache_is_warm = true;
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream) {
  return enqueue(is_allocated(to, bytes), [=] {
    std::memset(on_host(to), value, bytes);
    elapse("memset32", 77'000);
    if (bytes >= kCacheBytes) state.cache_is_warm = false;
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof(header));
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_CUDA) return CUDA_ERROR_INVALID_IMAGE;
  return perform(true, [&] { *module = new CUmod_st{{static_cast<const char*>(image), header.e_shoff}}; });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  for (const CUfunc_st& kernel : known_kernels(module)) {
    if (std::strcmp(kernel.name, name) != 0 || module->image.find(name) == std::string::npos) continue;
    return perform(true, [&] { *function = &module->functions.emplace_back(kernel); });
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  if (module->image.find(std::string(name) + '\0') == std::string::npos) return CUDA_ERROR_NOT_FOUND;
  if (bytes != nullptr) *bytes = sizeof(CUdeviceptr);
  const CUresult result =
      module->assert_record == 0 ? cuMemAlloc(&module->assert_record, sizeof(CUdeviceptr)) : readiness();
  *address = module->assert_record;
  return result;
}

CUresult cuModuleUnload(CUmodule module) {
  drain();
  delete module;
  return readiness();
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return perform(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 && value <= kSharedBytes,
                 [&] { function->max_shared_bytes = value; });
}

// The stand-in's kernels take no tensor maps.
CUresult cuTensorMapEncodeTiled(CUtensorMap*, CUtensorMapDataType, cuuint32_t, void*, const cuuint64_t*,
                                const cuuint64_t*, const cuuint32_t*, const cuuint32_t*, CUtensorMapInterleave,
                                CUtensorMapSwizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream, void** params,
                        void** extra) {
  const bool valid = blocks > 0 && threads > 0 && threads <= 1024 && grid_y * grid_z * block_y * block_z == 1 &&
                     shared_bytes <= static_cast<unsigned>(function->max_shared_bytes) && extra == nullptr;
  // The arguments are copied at the launch.
  std::vector<CUdeviceptr> tensors(3);
  for (size_t index = 0; index < tensors.size(); ++index) tensors[index] = *static_cast<CUdeviceptr*>(params[index]);
  return enqueue(valid, [=] {
    for (const CUdeviceptr tensor : tensors) {
      if (!is_allocated(tensor, blocks * threads * sizeof(float))) state.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
      if (tensor % 16 != 0) state.fault = CUDA_ERROR_MISALIGNED_ADDRESS;
    }
    const auto floats = [&](int index) { return static_cast<float*>(on_host(tensors[index])); };
    for (unsigned index = 0; index < blocks * threads && state.fault == CUDA_SUCCESS; ++index) {
      state.fault = function->thread(floats(0), floats(1), floats(2), static_cast<int>(index));
    }
    elapse(function->name, blocks * kBlockNanoseconds / (std::exchange(state.cache_is_warm, true) ? 2 : 1));
  });
}
