// Modules, tensor maps and launches.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "runner/emulator/emulator.h"
#include "runner/emulator/tensor_map.h"
#include "tests/runner/stand_in/context.h"
#include "tests/runner/stand_in/gpu.h"
#include "tests/runner/stand_in/image.h"

struct CUfunc_st {
  CUmodule module;
  std::string name;
  std::vector<size_t> param_sizes;
  tw::stand_in::Image::Resources resources;
  int max_shared_bytes;  ///< Dynamic.
};

struct CUmod_st {
  CUcontext context;
  tw::stand_in::Image image;
  tw::emulator::Module code{image.ptx};
  std::map<std::string, CUfunc_st> functions;
  std::set<const std::byte*> variables;  ///< Those that the host has asked for.
};

namespace tw::stand_in {
namespace {

using emulator::Fault;

std::set<std::string> instructions_run;

/// A driver gives only a number. The reason helps whoever reads the test's output.
CUresult explained(CUresult error, const char* reason) {
  std::fprintf(stderr, "stand-in driver: %s\n", reason);
  return error;
}

/// What a GPU with a watchdog reports. A race, which it would not notice, counts as a failed launch.
CUresult error_for(Fault::Kind kind) {
  switch (kind) {
    case Fault::Kind::OutOfBounds: return CUDA_ERROR_ILLEGAL_ADDRESS;
    case Fault::Kind::Misaligned: return CUDA_ERROR_MISALIGNED_ADDRESS;
    case Fault::Kind::UnknownInstruction:
    case Fault::Kind::Undefined: return CUDA_ERROR_ILLEGAL_INSTRUCTION;
    case Fault::Kind::Deadlock:
    case Fault::Kind::RegisterBudget: return CUDA_ERROR_LAUNCH_TIMEOUT;
    case Fault::Kind::Assert: return CUDA_ERROR_ASSERT;
    default: return CUDA_ERROR_LAUNCH_FAILED;
  }
}

void run(CUctx_st& gpu, emulator::Module& code, const emulator::Launch& launch) {
  std::vector<emulator::Allocation> memory;
  for (const CUctx_st::Block& block : gpu.blocks) {
    memory.push_back({"allocation " + std::to_string(memory.size()), block.bytes});
  }
  const emulator::Options options{.seed = std::stoull(setting("STAND_IN_SEED", "0")),
                                  .lenient = setting("STAND_IN_LENIENT") == "1",
                                  .print = [](const std::string& text) { std::fputs(text.c_str(), stdout); }};
  // The control kernel and the peaks' would take the emulator minutes, and all their warps do the same.
  const bool is_control = launch.kernel == "tw_control" || launch.kernel == "tw_peak";
  emulator::Launch emulated = launch;
  if (is_control) emulated.grid = emulated.block = {};
  try {
    if (launch.kernel != "tw_peak") instructions_run.merge(code.run(emulated, memory, options).instructions);
  } catch (const Fault& fault) {
    // A trap is how our kernels stop on purpose.
    const CUresult error = error_for(fault.kind());
    fail_for_good(fault.kind() == Fault::Kind::Trap ? error : explained(error, fault.what()));
    return;
  }
  // The control touches no memory, and the sweep leaves nothing of use in the cache.
  const bool finds_cache_warm = !is_control && std::exchange(gpu.cache_is_warm, launch.kernel != "tw_sweep");
  if (!gpu.was_held) gpu.clock_ns += kHostNanoseconds;
  count_launch();
  elapse(gpu, launch.kernel, launch.grid.count() * kBlockNanoseconds * slowdown_factor() / (finds_cache_warm ? 2 : 1));
}

/// Registers are given out to warps in units of 256, in each quarter of a processor.
bool has_registers_for(const emulator::Launch& launch) {
  const auto round_up = [](int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; };
  return round_up(launch.block.count(), 128) * round_up(launch.registers, 8) <= kRegisters;
}

CUresult refusal(const CUfunc_st& function, const emulator::Launch& launch) {
  if (launch.shared_bytes > function.max_shared_bytes || launch.block.count() > kThreads) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (!has_registers_for(launch)) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  try {
    function.module->code.check(launch);
  } catch (const Fault& fault) {
    const bool of_cluster = std::strstr(fault.what(), "cluster") != nullptr;
    return explained(of_cluster ? CUDA_ERROR_INVALID_CLUSTER_SIZE : CUDA_ERROR_INVALID_VALUE, fault.what());
  }
  return CUDA_SUCCESS;
}

}  // namespace
}  // namespace tw::stand_in

using namespace tw;
using namespace tw::stand_in;

const char* stand_in_instructions() {
  static std::string text;
  text.clear();
  for (const std::string& instruction : instructions_run) text += instruction + '\n';
  return text.c_str();
}

CUresult cuModuleLoadData(CUmodule* module, const void* bytes) {
  if (spoils_capture(true)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (readiness() != CUDA_SUCCESS) return readiness();
  const std::optional<Image> image = read_image(bytes);
  if (!image) return CUDA_ERROR_INVALID_IMAGE;
  if (image->ptx.empty()) return explained(CUDA_ERROR_NOT_SUPPORTED, "the cubin has no PTX; build it with -lineinfo");
  if (!image->runs_on(current()->capability)) {
    return image->is_cubin ? CUDA_ERROR_NO_BINARY_FOR_GPU : CUDA_ERROR_INVALID_PTX;
  }
  try {
    *module = new CUmod_st{current(), *image};
  } catch (const Fault& fault) {
    return explained(CUDA_ERROR_INVALID_PTX, fault.what());
  }
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  if (readiness() != CUDA_SUCCESS) return readiness();
  const std::optional<std::vector<size_t>> sizes = module->code.param_sizes(name);
  if (!sizes) return CUDA_ERROR_NOT_FOUND;
  const Image::Resources resources = module->image.kernels[name];
  const CUfunc_st fresh{module, name, *sizes, resources, (48 << 10) - resources.shared_bytes};
  *function = &module->functions.try_emplace(name, fresh).first->second;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  if (readiness() != CUDA_SUCCESS) return readiness();
  if (address == nullptr && bytes == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const std::span<std::byte> variable = module->code.variable(name);
  if (variable.empty()) return CUDA_ERROR_NOT_FOUND;
  if (module->variables.insert(variable.data()).second) module->context->variables.push_back(variable);
  if (address != nullptr) *address = reinterpret_cast<CUdeviceptr>(variable.data());
  if (bytes != nullptr) *bytes = variable.size();
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  if (module->context != current()) return CUDA_ERROR_INVALID_CONTEXT;
  drain();
  current()->variables.remove_if([&](std::span<std::byte> bytes) { return module->variables.contains(bytes.data()); });
  delete module;
  return readiness();
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  const bool fits = value >= 0 && value <= most_shared_bytes() - function->resources.shared_bytes;
  return perform(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && fits,
                 [&] { function->max_shared_bytes = value; });
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* shape, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2_promotion, CUtensorMapFloatOOBfill fill) {
  if (readiness() != CUDA_SUCCESS) return readiness();
  if (current()->capability < 90) return CUDA_ERROR_NOT_SUPPORTED;
  const bool complete = map != nullptr && shape != nullptr && strides != nullptr && box != nullptr && steps != nullptr;
  if (!complete || reinterpret_cast<uintptr_t>(map) % 64 != 0 || rank < 1 || rank > emulator::kMostAxes) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  try {
    const std::vector<std::byte> bytes = emulator::encode_tensor_map({.type = type,
                                                                      .address = reinterpret_cast<uint64_t>(address),
                                                                      .shape = {shape, shape + rank},
                                                                      .strides = {strides, strides + rank - 1},
                                                                      .box = {box, box + rank},
                                                                      .steps = {steps, steps + rank},
                                                                      .interleave = interleave,
                                                                      .swizzle = swizzle,
                                                                      .l2_promotion = l2_promotion,
                                                                      .fill = fill});
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(map));
  } catch (const Fault& fault) {
    return explained(CUDA_ERROR_INVALID_VALUE, fault.what());
  }
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** params, void** extra) {
  if (readiness() != CUDA_SUCCESS) return readiness();
  if (function == nullptr || function->module->context != current()) return CUDA_ERROR_INVALID_HANDLE;
  if (extra != nullptr) return params != nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_NOT_SUPPORTED;
  if (params == nullptr && !function->param_sizes.empty()) return CUDA_ERROR_INVALID_VALUE;

  emulator::Launch launch{.kernel = function->name,
                          .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                          .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                          .shared_bytes = config->sharedMemBytes,
                          .registers = function->resources.registers};
  for (const CUlaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    if (attribute.id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) return CUDA_ERROR_NOT_SUPPORTED;
    launch.cluster = {attribute.value.clusterDim.x, attribute.value.clusterDim.y, attribute.value.clusterDim.z};
  }
  // The arguments are copied at the launch.
  for (const size_t size : function->param_sizes) {
    const auto* bytes = static_cast<const std::byte*>(params[launch.params.size()]);
    launch.params.emplace_back(bytes, bytes + size);
  }
  if (const CUresult error = refusal(*function, launch); error != CUDA_SUCCESS) return error;
  const CUresult result =
      enqueue(config->hStream, true, [=](CUctx_st& gpu) { run(gpu, function->module->code, launch); });
  return result == CUDA_SUCCESS && setting("CUDA_LAUNCH_BLOCKING") == "1" ? drain() : result;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** params,
                        void** extra) {
  const CUlaunchConfig config{grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, nullptr, 0};
  return cuLaunchKernelEx(&config, function, params, extra);
}
