#pragma once

#include <cuda.h>

#include <string_view>

#include "runner/launch/recipe.h"
#include "runner/launch/shared_library.h"

namespace tw::launch {

/// The CUDA driver's functions, each under its name in cuda.h. It must outlive whatever is made with it.
struct Driver {
  /// Opens and initialises the driver. Throws Failure, saying why, if there is none, it is too old or it has no GPU.
  Driver();

  /// Throws Failure with the error's name and text. After a kernel's fault every later call of the process fails too.
  void require(CUresult result, std::string_view doing) const;

  int attribute(CUdevice device, CUdevice_attribute which) const;

  SharedLibrary library;
  int version;  ///< 13000 for 13.0. Checked before the imports, which an old driver lacks.

  TW_IMPORT(cuInit);
  TW_IMPORT(cuGetErrorName);
  TW_IMPORT(cuGetErrorString);
  TW_IMPORT(cuDeviceGetCount);
  TW_IMPORT(cuDeviceGet);
  TW_IMPORT(cuDeviceGetName);
  TW_IMPORT(cuDeviceGetUuid);
  TW_IMPORT(cuDeviceGetAttribute);
  TW_IMPORT(cuDevicePrimaryCtxRetain);
  TW_IMPORT(cuDevicePrimaryCtxRelease);
  TW_IMPORT(cuCtxSetCurrent);
  TW_IMPORT(cuCtxGetCurrent);
  TW_IMPORT(cuThreadExchangeStreamCaptureMode);
  TW_IMPORT(cuStreamIsCapturing);
  TW_IMPORT(cuStreamCreate);
  TW_IMPORT(cuStreamSynchronize);
  TW_IMPORT(cuStreamWaitValue32);
  TW_IMPORT(cuStreamDestroy);
  TW_IMPORT(cuEventCreate);
  TW_IMPORT(cuEventRecord);
  TW_IMPORT(cuEventElapsedTime);
  TW_IMPORT(cuEventDestroy);
  TW_IMPORT(cuMemAlloc);
  TW_IMPORT(cuMemFree);
  TW_IMPORT(cuMemHostAlloc);
  TW_IMPORT(cuMemHostGetDevicePointer);
  TW_IMPORT(cuMemFreeHost);
  TW_IMPORT(cuMemcpyHtoD);
  TW_IMPORT(cuMemcpyDtoH);
  TW_IMPORT(cuMemcpyDtoDAsync);
  TW_IMPORT(cuMemsetD8Async);
  TW_IMPORT(cuModuleLoadData);
  TW_IMPORT(cuModuleGetFunction);
  TW_IMPORT(cuModuleGetGlobal);
  TW_IMPORT(cuModuleUnload);
  TW_IMPORT(cuFuncSetAttribute);
  TW_IMPORT(cuTensorMapEncodeTiled);
  TW_IMPORT(cuLaunchKernel);
};

}  // namespace tw::launch
