#include "runner/launch/cuda/driver.h"

#include <string>

namespace tw::launch {
namespace {

SharedLibrary open_driver() {
  try {
    return {"libcuda.so.1", SharedLibrary::Lifetime::Process};
  } catch (const Failure& failure) {
    throw Failure(std::string("there is no NVIDIA driver (") + failure.what() + ")");
  }
}

int checked_version(const SharedLibrary& library) {
  int version = 0;
  const CUresult result = library.function<decltype(&cuDriverGetVersion)>("cuDriverGetVersion")(&version);
  if (result == CUDA_ERROR_STUB_LIBRARY) throw Failure("libcuda.so.1 is the toolkit's stub, not an NVIDIA driver");
  if (result != CUDA_SUCCESS) throw Failure("the NVIDIA driver fails with error " + std::to_string(result));
  if (version / 1000 < CUDA_VERSION / 1000) {
    throw Failure("the NVIDIA driver is for CUDA " + std::to_string(version / 1000) +
                  ", and Tilewright needs one for CUDA " + std::to_string(CUDA_VERSION / 1000) + " or later");
  }
  return version;
}

}  // namespace

Driver::Driver() : library(open_driver()), version(checked_version(library)) {
  require(cuInit(0), "starting the NVIDIA driver");
}

void Driver::require(CUresult result, std::string_view doing) const {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  const char* text = nullptr;
  const bool known = cuGetErrorName(result, &name) == CUDA_SUCCESS && cuGetErrorString(result, &text) == CUDA_SUCCESS;
  throw Failure(std::string(doing) + ": " +
                (known ? std::string(text) + " (" + name + ")" : "CUDA error " + std::to_string(result)));
}

int Driver::attribute(CUdevice device, CUdevice_attribute which) const {
  int value = 0;
  require(cuDeviceGetAttribute(&value, which, device), "reading an attribute of the GPU");
  return value;
}

}  // namespace tw::launch
