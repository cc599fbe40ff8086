#include "runner/launch/cuda/assert_record.h"

namespace tw::launch {

AssertRecord::AssertRecord(const Driver& driver, CUmodule module, std::vector<std::string> reports)
    : reports_(std::move(reports)) {
  constexpr std::string_view kDoing = "preparing for the kernel's asserts";
  void* word = nullptr;
  driver.require(driver.cuMemHostAlloc(&word, sizeof(unsigned), CU_MEMHOSTALLOC_DEVICEMAP), kDoing);
  word_ = {word, driver.cuMemFreeHost};
  *static_cast<unsigned*>(word) = 0;

  CUdeviceptr variable = 0;
  const CUresult found = driver.cuModuleGetGlobal(&variable, nullptr, module, "tw_assert_record");
  if (found == CUDA_ERROR_NOT_FOUND) return;  // The toolchain proved that no assert can fail.
  driver.require(found, kDoing);
  CUdeviceptr mapped = 0;
  driver.require(driver.cuMemHostGetDevicePointer(&mapped, word, 0), kDoing);
  driver.require(driver.cuMemcpyHtoD(variable, &mapped, sizeof(mapped)), kDoing);
}

}  // namespace tw::launch
