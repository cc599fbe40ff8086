#include "runner/device.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "compiler/ir/inliner.h"
#include "compiler/source/error.h"
#include "runner/compiling_device.h"
#include "runner/cpu/host.h"
#include "runner/emulator_device.h"
#include "runner/reference_device.h"
#include "runner/worker_process.h"

namespace tw::runner {
namespace {

/// In the driver's order. Throws Error, saying why, if there is none.
std::vector<Gpu> find_gpus(const DeviceOptions& options) {
  const Request request{.kind = Request::Kind::ListGpus, .cache = options.gpu_cache()};
  std::vector<Gpu> gpus = WorkerProcess(options, {}).require(request).gpus;
  if (gpus.empty()) throw Error({}, "the NVIDIA driver has no GPU");
  return gpus;
}

DeviceInfo describe_reference(const DeviceOptions& options) {
  return {.name = "reference", .model = "reference interpreter", .target = describe_cpu(options.threads).target};
}

/// N, for "cuda:N".
std::optional<size_t> parse_ordinal(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (!name.starts_with(kPrefix)) return std::nullopt;
  size_t ordinal = 0;
  const auto [end, status] = std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), ordinal);
  if (status != std::errc() || end != name.data() + name.size()) return std::nullopt;
  return ordinal;
}

/// With no ordinal, the first GPU that we can use.
std::unique_ptr<Device> open_gpu(std::optional<size_t> ordinal, const DeviceOptions& options) {
  const std::vector<Gpu> gpus = find_gpus(options);
  const auto usable = std::ranges::find_if(gpus, [](const Gpu& gpu) { return gpu.obstacle.empty(); });
  const size_t chosen = ordinal.value_or(usable == gpus.end() ? 0 : usable - gpus.begin());
  if (chosen >= gpus.size()) throw Error({}, fmt::format("the last GPU is {}", gpus.back().info.name));
  if (!gpus[chosen].obstacle.empty()) throw Error({}, gpus[chosen].obstacle);
  return make_compiling_device(gpus[chosen].info, static_cast<int>(chosen), options);
}

}  // namespace

DeviceList list_devices(const DeviceOptions& options) {
  DeviceList list;
  try {
    for (const Gpu& gpu : find_gpus(options)) {
      if (gpu.obstacle.empty()) {
        list.devices.push_back(gpu.info);
      } else {
        list.gpu_note += (list.gpu_note.empty() ? "" : ". ") + gpu.obstacle;
      }
    }
  } catch (const Error& error) {
    list.gpu_note = error.cause();
  }
  list.devices.push_back(describe_cpu(options.threads, options.cpu_cache()));
  list.devices.push_back(describe_reference(options));
  if (TILEWRIGHT_CUDA) list.emulators = describe_emulators();
  return list;
}

std::unique_ptr<Device> open_device(std::string_view name, const DeviceOptions& options) {
  if (name == "cpu") return make_compiling_device(describe_cpu(options.threads, options.cpu_cache()), 0, options);
  if (name == "reference") return make_reference_device(describe_reference(options), options.interruption);
  for (const DeviceInfo& emulator : describe_emulators()) {
    if (name == emulator.name) return make_emulator_device(emulator, options);
  }

  const std::optional<size_t> ordinal = parse_ordinal(name);
  if (!ordinal && name != "cuda" && name != "cuda:all" && name != "auto") {
    const std::string hint = suggest(name, {"auto", "cpu", "cuda", "cuda:all", "reference"});
    throw Error({}, fmt::format("unknown device '{}'", name),
                hint.empty()
                    ? "the devices are auto, cpu, cuda, cuda:N, cuda:all, reference, emulator:sm_80 and emulator:sm_90a"
                    : hint);
  }
  try {
    return open_gpu(ordinal, options);
  } catch (const Error& error) {
    if (name == "auto") return open_device("cpu", options);
    throw Error({}, fmt::format("no GPU for the device '{}': {}", name, error.cause()),
                "`tune devices` lists the devices of this machine");
  }
}

std::vector<std::unique_ptr<Device>> open_devices(std::string_view name, const DeviceOptions& options) {
  std::vector<std::unique_ptr<Device>> devices;
  if (name == "cuda:all") {
    for (const DeviceInfo& info : list_devices(options).devices) {
      if (const auto ordinal = parse_ordinal(info.name)) {
        devices.push_back(make_compiling_device(info, static_cast<int>(*ordinal), options));
      }
    }
  }
  if (devices.empty()) devices.push_back(open_device(name, options));
  return devices;
}

Program program_of(const CompiledKernel& kernel, toolchain::Binary binary) {
  return {.binary = std::move(binary),
          .recipe = recipe_of(kernel),
          .params = tensors::parameters_of(whole_program(kernel.traced.module)),
          .uses_tf32 = kernel.uses_tf32};
}

launch::Recipe recipe_of(const CompiledKernel& kernel) {
  launch::Recipe recipe;
  for (const Entry& entry : kernel.entries) {
    recipe.steps.push_back({entry.symbol, entry.blocks, entry.threads, entry.memory_bytes});
    for (const TensorMap& map : entry.tensor_maps) {
      recipe.steps.back().tensor_maps.push_back({map.param, map.element_bytes, map.shape, map.box});
    }
  }
  for (const Assertion& assertion : kernel.assertions) recipe.assertions.push_back(assertion.report);
  return recipe;
}

}  // namespace tw::runner
