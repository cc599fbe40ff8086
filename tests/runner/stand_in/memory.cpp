// Allocations and copies. An address is the host's own, and is valid only in the context that allocated it.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <thread>

#include "tests/runner/stand_in/context.h"
#include "tests/runner/stand_in/gpu.h"

namespace tw::stand_in {
namespace {

constexpr size_t kAlignment = 256;
constexpr std::byte kPoison{0xFF};  // A NaN in every float type.

void* on_host(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

void* allocate(size_t bytes, bool on_host) {
  CUctx_st::Block& block = current()->blocks.emplace_back();
  block.storage.assign(bytes + kAlignment, kPoison);
  void* start = block.storage.data();
  size_t room = block.storage.size();
  block.bytes = {static_cast<std::byte*>(std::align(kAlignment, bytes, start, room)), bytes};
  block.on_host = on_host;
  return start;
}

auto starts_at(const void* address, bool on_host) {
  return [=](const CUctx_st::Block& block) { return block.bytes.data() == address && block.on_host == on_host; };
}

CUresult release(const void* address, bool on_host) {
  if (drain() != CUDA_SUCCESS) return readiness();
  return current()->blocks.remove_if(starts_at(address, on_host)) == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

bool is_allocated(CUdeviceptr address, size_t bytes) {
  const auto holds = [&](std::span<std::byte> block) {
    const CUdeviceptr offset = address - reinterpret_cast<CUdeviceptr>(block.data());
    return offset <= block.size() && bytes <= block.size() - offset;
  };
  return current() != nullptr && (std::ranges::any_of(current()->blocks, holds, &CUctx_st::Block::bytes) ||
                                  std::ranges::any_of(current()->variables, holds));
}

}  // namespace
}  // namespace tw::stand_in

using namespace tw::stand_in;

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  if (spoils_capture(true)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (readiness() != CUDA_SUCCESS) return readiness();
  size_t free = current()->memory_bytes;
  for (const CUctx_st::Block& block : current()->blocks) free -= block.on_host ? 0 : block.bytes.size();
  if (bytes > free) return CUDA_ERROR_OUT_OF_MEMORY;
  return perform(bytes > 0, [&] { *address = reinterpret_cast<CUdeviceptr>(allocate(bytes, false)); });
}

CUresult cuMemFree(CUdeviceptr address) { return release(on_host(address), false); }

CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned flags) {
  return perform(flags == CU_MEMHOSTALLOC_DEVICEMAP, [&] { *address = allocate(bytes, true); });
}

// With unified addressing, the two addresses are the same.
CUresult cuMemHostGetDevicePointer(CUdeviceptr* mapped, void* address, unsigned flags) {
  if (readiness() != CUDA_SUCCESS) return readiness();
  return perform(flags == 0 && std::ranges::any_of(current()->blocks, starts_at(address, true)),
                 [&] { *mapped = reinterpret_cast<CUdeviceptr>(address); });
}

CUresult cuMemFreeHost(void* address) { return release(address, true); }

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  if (spoils_capture(false)) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  drain();
  return perform(is_allocated(to, bytes), [&] { std::memcpy(on_host(to), from, bytes); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  drain();
  return perform(is_allocated(from, bytes), [&] { std::memcpy(to, on_host(from), bytes); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return enqueue(stream, is_allocated(to, bytes) && is_allocated(from, bytes), [=](CUctx_st& gpu) {
    std::memcpy(on_host(to), on_host(from), bytes);
    elapse(gpu, "memcpy32", 55'000);
    gpu.cache_is_warm = true;
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return enqueue(stream, is_allocated(to, bytes), [=](CUctx_st& gpu) {
    std::memset(on_host(to), value, bytes);
    elapse(gpu, "memset32", 77'000);
    if (bytes >= kCacheBytes) gpu.cache_is_warm = false;
  });
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  const bool valid = flags == CU_STREAM_WAIT_VALUE_GEQ && address % 4 == 0 && is_allocated(address, 4);
  return enqueue(stream, valid, [=](CUctx_st& gpu) {
    const std::atomic_ref word(*static_cast<uint32_t*>(on_host(address)));
    while (static_cast<int32_t>(word.load() - value) < 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    gpu.was_held = true;
  });
}
