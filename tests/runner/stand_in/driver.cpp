// Devices, contexts, streams and events.
#include <algorithm>
#include <cstdio>
#include <iterator>
#include <numeric>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "tests/runner/stand_in/context.h"
#include "tests/runner/stand_in/gpu.h"

struct CUevent_st {
  CUcontext context;
  bool recorded = false;
  std::optional<uint64_t> time_ns;
};

namespace tw::stand_in {
namespace {

struct State {
  std::vector<CUctx_st> gpus;  ///< Set by cuInit.
  CUresult fault = CUDA_SUCCESS;
  Listener listener = nullptr;
  std::set<std::string> kernel_names;
  size_t launches = 0;
} state;

thread_local CUcontext current_context = nullptr;

std::vector<size_t> numbers_in(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<size_t>(stream), {}};
}

CUresult with_gpu(CUdevice device, const std::function<CUresult(CUctx_st&)>& action) {
  if (state.gpus.empty()) return CUDA_ERROR_NOT_INITIALIZED;
  return static_cast<size_t>(device) < state.gpus.size() ? action(state.gpus[device]) : CUDA_ERROR_INVALID_DEVICE;
}

void run_queue(CUctx_st& context) {
  for (const auto& work : std::exchange(context.queue, {})) {
    if (state.fault == CUDA_SUCCESS) work();
  }
  context.was_held = false;
}

}  // namespace

Listener set_listener(Listener listener) { return std::exchange(state.listener, listener); }

void count_launch() { ++state.launches; }

uint64_t clock_reasons() {
  const std::vector<size_t> numbers = numbers_in(setting("STAND_IN_CLOCKS", "0 0 0"));
  return state.launches >= numbers.at(1) && state.launches < numbers.at(2) ? numbers[0] : 0;
}

CUcontext current() { return current_context; }

CUresult readiness() {
  if (state.gpus.empty()) return CUDA_ERROR_NOT_INITIALIZED;
  if (current() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  return current()->retains == 0 ? CUDA_ERROR_CONTEXT_IS_DESTROYED : state.fault;
}

void fail_for_good(CUresult error) { state.fault = error; }

CUresult perform(bool valid, const std::function<void()>& action) {
  if (readiness() != CUDA_SUCCESS) return readiness();
  if (!valid) return CUDA_ERROR_INVALID_VALUE;
  action();
  return CUDA_SUCCESS;
}

CUresult enqueue(CUstream stream, bool valid, const std::function<void(CUctx_st&)>& work) {
  if (readiness() != CUDA_SUCCESS) return readiness();
  if (stream != nullptr && stream->context != current()) return CUDA_ERROR_INVALID_HANDLE;
  if (stream != nullptr && stream->capture != nullptr)
    return perform(valid, [&] { stream->capture->nodes.push_back(work); });
  return perform(valid, [&] { current()->queue.emplace_back([work, context = current()] { work(*context); }); });
}

CUresult drain() {
  if (current() != nullptr) run_queue(*current());
  return readiness();
}

void elapse(CUctx_st& context, const std::string& kernel, uint64_t duration_ns) {
  const uint64_t start = context.clock_ns + kGapNanoseconds;
  context.clock_ns = start + duration_ns;
  if (state.listener == nullptr) return;
  state.listener(state.kernel_names.insert(kernel).first->c_str(), start, context.clock_ns);
}

int most_shared_bytes() { return std::stoi(setting("STAND_IN_SHARED", std::to_string(kSharedBytes))); }

}  // namespace tw::stand_in

using namespace tw::stand_in;

// cuda.h gives each of these C linkage and its versioned symbol. One with another signature would get neither.

CUresult cuDriverGetVersion(int* version) {
  *version = std::stoi(setting("STAND_IN_VERSION", std::to_string(CUDA_VERSION)));
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (!state.gpus.empty()) return CUDA_SUCCESS;
  const std::vector<size_t> memories = numbers_in(setting("STAND_IN_MEMORY", "1000000000"));
  for (const size_t capability : numbers_in(setting("STAND_IN_GPUS", "90"))) {
    state.gpus.push_back({.capability = static_cast<int>(capability),
                          .memory_bytes = memories.at(std::min(state.gpus.size(), memories.size() - 1))});
  }
  return state.gpus.empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
#define TW_NAME(code) \
  case code: *name = #code; return CUDA_SUCCESS
  switch (error) {
    TW_NAME(CUDA_SUCCESS);
    TW_NAME(CUDA_ERROR_INVALID_VALUE);
    TW_NAME(CUDA_ERROR_OUT_OF_MEMORY);
    TW_NAME(CUDA_ERROR_NOT_INITIALIZED);
    TW_NAME(CUDA_ERROR_NO_DEVICE);
    TW_NAME(CUDA_ERROR_INVALID_DEVICE);
    TW_NAME(CUDA_ERROR_INVALID_IMAGE);
    TW_NAME(CUDA_ERROR_INVALID_CONTEXT);
    TW_NAME(CUDA_ERROR_NO_BINARY_FOR_GPU);
    TW_NAME(CUDA_ERROR_INVALID_PTX);
    TW_NAME(CUDA_ERROR_INVALID_HANDLE);
    TW_NAME(CUDA_ERROR_NOT_FOUND);
    TW_NAME(CUDA_ERROR_NOT_READY);
    TW_NAME(CUDA_ERROR_ILLEGAL_ADDRESS);
    TW_NAME(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    TW_NAME(CUDA_ERROR_LAUNCH_TIMEOUT);
    TW_NAME(CUDA_ERROR_CONTEXT_IS_DESTROYED);
    TW_NAME(CUDA_ERROR_ASSERT);
    TW_NAME(CUDA_ERROR_ILLEGAL_INSTRUCTION);
    TW_NAME(CUDA_ERROR_MISALIGNED_ADDRESS);
    TW_NAME(CUDA_ERROR_LAUNCH_FAILED);
    TW_NAME(CUDA_ERROR_NOT_SUPPORTED);
    TW_NAME(CUDA_ERROR_INVALID_CLUSTER_SIZE);
    default: *name = nullptr; return CUDA_ERROR_INVALID_VALUE;
  }
#undef TW_NAME
}

CUresult cuGetErrorString(CUresult error, const char** text) { return cuGetErrorName(error, text); }

CUresult cuDeviceGetCount(int* count) {
  if (state.gpus.empty()) return CUDA_ERROR_NOT_INITIALIZED;
  *count = static_cast<int>(state.gpus.size());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return with_gpu(ordinal, [&](const CUctx_st&) {
    *device = ordinal;
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return with_gpu(device, [&](const CUctx_st& gpu) {
    std::snprintf(name, length, "Stand-in %d", gpu.capability);
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return with_gpu(device, [&](const CUctx_st&) {
    std::iota(std::begin(uuid->bytes), std::end(uuid->bytes), '\xa0');
    uuid->bytes[15] = static_cast<char>(device);
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return with_gpu(device, [&](const CUctx_st& gpu) {
    switch (attribute) {
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = gpu.capability / 10; break;
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = gpu.capability % 10; break;
      case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = kProcessors; break;
      case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = most_shared_bytes(); break;
      case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = kThreads; break;
      case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK: *value = kRegisters; break;
      case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: *value = kCacheBytes; break;
      default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return with_gpu(device, [&](CUctx_st& gpu) {
    ++gpu.retains;
    *context = &gpu;
    return CUDA_SUCCESS;
  });
}

// The last release resets the context.
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return with_gpu(device, [](CUctx_st& gpu) {
    if (gpu.retains == 0) return CUDA_ERROR_INVALID_CONTEXT;
    if (--gpu.retains == 0) gpu = {.capability = gpu.capability, .memory_bytes = gpu.memory_bytes};
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  if (state.gpus.empty()) return CUDA_ERROR_NOT_INITIALIZED;
  current_context = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  if (state.gpus.empty()) return CUDA_ERROR_NOT_INITIALIZED;
  *context = current_context;
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return perform(flags == CU_STREAM_DEFAULT, [&] { *stream = new CUstream_st{current()}; });
}

CUresult cuStreamSynchronize(CUstream stream) {
  if (spoils_capture(false)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (stream == nullptr) return drain();
  run_queue(*stream->context);
  return state.fault;
}

CUresult cuStreamDestroy(CUstream stream) {
  delete stream;
  return readiness();
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return perform((flags & CU_EVENT_DISABLE_TIMING) == 0, [&] { *event = new CUevent_st{current()}; });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  if (event->context != current()) return CUDA_ERROR_INVALID_HANDLE;
  const CUresult result = enqueue(stream, true, [event](const CUctx_st& gpu) { event->time_ns = gpu.clock_ns; });
  if (result == CUDA_SUCCESS) *event = {.context = current(), .recorded = true};
  return result;
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  if (readiness() != CUDA_SUCCESS) return readiness();
  if (!start->recorded || !end->recorded || start->context != end->context) return CUDA_ERROR_INVALID_HANDLE;
  if (!start->time_ns || !end->time_ns) return CUDA_ERROR_NOT_READY;
  *milliseconds = static_cast<float>(*end->time_ns - *start->time_ns) / 1e6F;
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  run_queue(*event->context);
  delete event;
  return readiness();
}
