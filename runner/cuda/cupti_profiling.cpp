#include "runner/cuda/cupti_profiling.h"

#include <fmt/core.h>

#include <optional>

#include "compiler/source/error.h"
#include "runner/toolchain/cuda/toolkit.h"

namespace tw::runner {
namespace {

constexpr const char* kHowToAllowCounters =
    "run as root (in a container, with --cap-add SYS_ADMIN), or put 'options nvidia "
    "NVreg_RestrictProfilingToAdminUsers=0' in a file under /etc/modprobe.d and reboot";

launch::SharedLibrary open_cupti_for_counters() {
  // CUPTI opens these by name, and may not look in its own folder. If one is missing, its calls say so.
  for (const char* file : {"libnvperf_host.so", "libnvperf_target.so"}) {
    try {
      toolchain::open_toolkit_library(file);
    } catch (const Error&) {
    }
  }
  return toolchain::open_toolkit_library(toolchain::toolkit_library_name("cupti"));
}

std::optional<std::string> explain_refusal(CUptiResult result) {
  switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return fmt::format("the driver keeps them for administrators; {}", kHowToAllowCounters);
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return "this virtual GPU may not be profiled; the host's administrator can enable profiling for it";
    case CUPTI_ERROR_HARDWARE_BUSY:
      return "another program is reading them; stop it, or for DCGM run 'dcgmi profile --pause'";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED: return "CUPTI cannot profile this virtual GPU; use a whole one";
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED: return "CUPTI cannot profile this MIG instance; use a whole GPU";
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
      return "confidential computing forbids them; use a GPU that has it switched off";
    case CUPTI_ERROR_INVALID_CHIP_NAME: return "this CUPTI does not know the GPU's chip; install a newer CUDA toolkit";
    default: return std::nullopt;
  }
}

}  // namespace

CuptiProfiling::CuptiProfiling() : library(open_cupti_for_counters()) {}

void CuptiProfiling::require(CUptiResult result) const {
  if (result == CUPTI_SUCCESS) return;
  if (const auto refusal = explain_refusal(result)) throw Error({}, *refusal);
  const char* text = nullptr;
  if (cuptiGetResultString(result, &text) != CUPTI_SUCCESS) text = "an unknown error";
  throw Error({}, fmt::format("CUPTI failed with {}; if the driver keeps them for administrators, {}", text,
                              kHowToAllowCounters));
}

}  // namespace tw::runner
