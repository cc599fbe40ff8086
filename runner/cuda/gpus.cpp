#include "runner/cuda/gpus.h"

#include <fmt/format.h>

#include <array>
#include <span>

#include "compiler/source/error.h"
#include "runner/cuda/kernel_timer.h"

namespace tw::runner {
namespace {

Target query_target(const launch::Driver& driver, CUdevice device) {
  const auto attribute = [&](CUdevice_attribute which) { return driver.attribute(device, which); };
  Target target = cuda_target(10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                              attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  target.processors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  target.max_shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  target.max_threads = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  target.registers_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  return target;
}

/// As nvidia-smi prints it.
std::string query_uuid(const launch::Driver& driver, CUdevice device) {
  CUuuid uuid{};
  driver.require(driver.cuDeviceGetUuid(&uuid, device), "reading the GPU's UUID");
  const std::span bytes(reinterpret_cast<const uint8_t*>(uuid.bytes), sizeof(uuid.bytes));
  const auto part = [&](size_t first, size_t count) { return fmt::join(bytes.subspan(first, count), ""); };
  return fmt::format("GPU-{:02x}-{:02x}-{:02x}-{:02x}-{:02x}", part(0, 4), part(4, 2), part(6, 2), part(8, 2),
                     part(10, 6));
}

std::string query_timing_method(Cache cache) {
  try {
    return KernelTimer::method(ActivityTrace::subscribe() != nullptr, cache);
  } catch (const Error&) {
    // Kernels can be checked and run without CUPTI. Timing one will report this error.
    return KernelTimer::method(true, cache);
  }
}

}  // namespace

std::vector<Gpu> query_gpus(Cache cache) {
  const launch::Driver driver;
  int count = 0;
  driver.require(driver.cuDeviceGetCount(&count), "counting the GPUs");
  const std::string timing_method = query_timing_method(cache);

  std::vector<Gpu> gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    driver.require(driver.cuDeviceGet(&device, ordinal), "finding the GPU");
    std::array<char, 256> model{};
    driver.require(driver.cuDeviceGetName(model.data(), model.size() - 1, device), "reading the GPU's name");
    Gpu& gpu = gpus.emplace_back();
    gpu.info = {.name = fmt::format("cuda:{}", ordinal),
                .model = model.data(),
                .driver = fmt::format("CUDA {}.{}", driver.version / 1000, driver.version % 1000 / 10),
                .timing_method = timing_method,
                .id = query_uuid(driver, device)};
    try {
      gpu.info.target = query_target(driver, device);
      toolchain::open_toolchain(gpu.info.target);
    } catch (const Error& error) {
      gpu.obstacle = fmt::format("{} ({}): {}", gpu.info.name, gpu.info.model, error.cause());
      if (!error.hint().empty()) gpu.obstacle += "; " + error.hint();
    }
  }
  return gpus;
}

}  // namespace tw::runner
