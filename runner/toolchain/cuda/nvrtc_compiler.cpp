#include "runner/toolchain/cuda/nvrtc_compiler.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nvrtc.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "compiler/source/error.h"
#include "runner/launch/recipe.h"
#include "runner/toolchain/child_process.h"
#include "runner/toolchain/cuda/toolkit.h"

namespace tw::toolchain {
namespace {

struct Nvrtc {
  launch::SharedLibrary library = open_toolkit_library(toolkit_library_name("nvrtc"));
  TW_IMPORT(nvrtcVersion);
  TW_IMPORT(nvrtcGetErrorString);
  TW_IMPORT(nvrtcGetNumSupportedArchs);
  TW_IMPORT(nvrtcGetSupportedArchs);
  TW_IMPORT(nvrtcCreateProgram);
  TW_IMPORT(nvrtcDestroyProgram);
  TW_IMPORT(nvrtcSetFlowCallback);
  TW_IMPORT(nvrtcCompileProgram);
  TW_IMPORT(nvrtcGetProgramLogSize);
  TW_IMPORT(nvrtcGetProgramLog);
  TW_IMPORT(nvrtcGetPTXSize);
  TW_IMPORT(nvrtcGetPTX);
  TW_IMPORT(nvrtcGetCUBINSize);
  TW_IMPORT(nvrtcGetCUBIN);
};

/// The largest number that stands right before `unit` anywhere in ptxas's report.
int64_t largest_before(std::string_view log, std::string_view unit) {
  int64_t largest = 0;
  for (size_t end = log.find(unit); end != std::string_view::npos; end = log.find(unit, end + 1)) {
    size_t start = end;
    while (start > 0 && log[start - 1] >= '0' && log[start - 1] <= '9') --start;
    int64_t number = 0;
    std::from_chars(log.data() + start, log.data() + end, number);
    largest = std::max(largest, number);
  }
  return largest;
}

Resources parse_resources(std::string_view log) {
  return {.registers = static_cast<int>(largest_before(log, " registers")),
          .spill_bytes = largest_before(log, " bytes spill stores") + largest_before(log, " bytes spill loads"),
          .stack_bytes = largest_before(log, " bytes stack frame")};
}

/// NVRTC asks now and then whether to give up, and after one yes must hear yes every time.
struct Patience {
  Deadline deadline;
  Interruption interruption;
  std::atomic<bool> exhausted = false;

  static int should_stop(void* payload, void* /*reserved*/) {
    auto& self = *static_cast<Patience*>(payload);
    if (self.interruption.requested() || Deadline::clock::now() >= self.deadline) self.exhausted = true;
    return self.exhausted ? 1 : 0;
  }
};

class NvrtcCompiler final : public Toolchain {
 public:
  NvrtcCompiler(const Target& target, double seconds, Interruption interruption)
      : architecture_("-arch=" + target.name), seconds_(seconds), interruption_(interruption) {
    int major = 0;
    int minor = 0;
    require(api_.nvrtcVersion(&major, &minor));
    version_ = fmt::format("{}.{}", major, minor);
    // NVRTC opens this by name, and does not look in its own folder.
    open_toolkit_library("libnvrtc-builtins.so." + version_);

    int count = 0;
    require(api_.nvrtcGetNumSupportedArchs(&count));
    std::vector<int> capabilities(count);
    require(api_.nvrtcGetSupportedArchs(capabilities.data()));
    if (std::ranges::count(capabilities, target.capability) == 0) {
      throw Error({}, fmt::format("NVRTC {} cannot compile for {}", version_, target.name),
                  "install a newer CUDA toolkit");
    }
  }

  std::string identity() const override { return fmt::format("NVRTC {} {}", version_, fmt::join(options(), " ")); }

  // The version leaves out the toolkit's updates.
  std::string fingerprint() const override {
    Dl_info library{};
    const bool found = dladdr(reinterpret_cast<void*>(api_.nvrtcVersion), &library) != 0;
    return identity() + "\n" + (found ? stamp_of(library.dli_fname) : "");
  }

  Binary build(const std::string& source) const override {
    const Deadline start = Deadline::clock::now();
    nvrtcProgram program = nullptr;
    require(api_.nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
    const std::unique_ptr<nvrtcProgram, decltype(api_.nvrtcDestroyProgram)> owner(&program, api_.nvrtcDestroyProgram);
    Patience patience{deadline_in(seconds_), interruption_};
    require(api_.nvrtcSetFlowCallback(program, Patience::should_stop, &patience));

    std::vector<const char*> flags = options();
    if (has_line_directives(source)) flags.push_back("-lineinfo");
    const nvrtcResult result = api_.nvrtcCompileProgram(program, static_cast<int>(flags.size()), flags.data());
    interruption_.throw_if_requested();
    if (patience.exhausted) throw BuildFailure(fmt::format("NVRTC did not finish in {} s", seconds_));

    Binary binary{.log = text(program, api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog)};
    if (result == NVRTC_ERROR_COMPILATION) throw BuildFailure("NVRTC refused the kernel\n" + binary.log);
    if (result == NVRTC_ERROR_OUT_OF_MEMORY || result == NVRTC_ERROR_INTERNAL_ERROR) {
      throw BuildFailure(fmt::format("NVRTC failed with {}\n{}", api_.nvrtcGetErrorString(result), binary.log));
    }
    require(result, binary.log);
    binary.image = bytes(program, api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN);
    binary.ptx = text(program, api_.nvrtcGetPTXSize, api_.nvrtcGetPTX);
    binary.resources = parse_resources(binary.log);
    binary.seconds = seconds_since(start);
    return binary;
  }

 private:
  using GetSize = decltype(&::nvrtcGetPTXSize);
  using GetBytes = decltype(&::nvrtcGetPTX);

  // Without --no-cache NVRTC starts the driver, and a cache hit comes with no report from ptxas.
  std::vector<const char*> options() const {
    return {architecture_.c_str(), "-std=c++20", "--minimal", "--no-cache", "--ptxas-options=-v"};
  }

  void require(nvrtcResult result, const std::string& log = {}) const {
    if (result == NVRTC_SUCCESS) return;
    throw Error({}, fmt::format("NVRTC failed with {}", api_.nvrtcGetErrorString(result)), log);
  }

  std::string bytes(nvrtcProgram program, GetSize get_size, GetBytes get_bytes) const {
    size_t size = 0;
    require(get_size(program, &size));
    std::string result(size, '\0');
    if (size > 0) require(get_bytes(program, result.data()));
    return result;
  }

  std::string text(nvrtcProgram program, GetSize get_size, GetBytes get_bytes) const {
    std::string result = bytes(program, get_size, get_bytes);
    if (result.ends_with('\0')) result.pop_back();
    return result;
  }

  Nvrtc api_;
  std::string architecture_;
  double seconds_;
  Interruption interruption_;
  std::string version_;
};

}  // namespace

std::unique_ptr<Toolchain> open_nvrtc(const Target& target, double seconds, Interruption interruption) {
  try {
    return std::make_unique<NvrtcCompiler>(target, seconds, interruption);
  } catch (const launch::Failure& failure) {
    throw Error({}, fmt::format("cannot use NVRTC: {}", failure.what()));
  }
}

}  // namespace tw::toolchain
