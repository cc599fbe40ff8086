#include "runner/launch/cuda/cuda_kernel.h"

#include <algorithm>
#include <climits>
#include <map>

#include "runner/launch/cuda/tensor_map.h"

namespace tw::launch {

CudaKernel::CudaKernel(const Driver& driver, const std::string& cubin, const Recipe& recipe)
    : driver_(driver), sizes_(recipe.sizes) {
  CUmodule module = nullptr;
  driver.require(driver.cuModuleLoadData(&module, cubin.c_str()), "loading the kernel");
  module_ = {module, driver.cuModuleUnload};
  if (!recipe.assertions.empty()) asserts_.emplace(driver, module, recipe.assertions);

  std::map<CUfunction, int64_t> shared_bytes;
  for (const Step& step : recipe.steps) {
    const auto [least, most] = std::minmax({step.blocks, step.threads, step.memory_bytes});
    if (least < 0 || most > INT_MAX) throw Failure("the grid of " + step.symbol + " is out of range");
    if (step.blocks == 0) continue;
    CUfunction function = nullptr;
    driver.require(driver.cuModuleGetFunction(&function, module, step.symbol.c_str()), "finding " + step.symbol);
    grids_.push_back({function, step});
    shared_bytes[function] = std::max(shared_bytes[function], step.memory_bytes);
  }
  // A launch gets more than 48 KiB only if its function has opted in.
  for (const auto& [function, bytes] : shared_bytes) {
    driver.require(
        driver.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(bytes)),
        "asking for " + std::to_string(bytes) + " bytes of shared memory");
  }
}

void CudaKernel::launch(const Stream& stream, std::vector<CUdeviceptr> tensors) const {
  std::vector<int32_t> sizes = sizes_;
  for (size_t index = 0; index < grids_.size(); ++index) {
    const Step& step = grids_[index].step;
    std::vector<CUtensorMap> maps;
    maps.reserve(step.tensor_maps.size());
    for (const TensorMap& map : step.tensor_maps) maps.push_back(encode(driver_, map, tensors.at(map.param)));
    std::vector<void*> params;
    params.reserve(tensors.size() + sizes.size() + maps.size());
    for (CUdeviceptr& tensor : tensors) params.push_back(&tensor);
    for (int32_t& size : sizes) params.push_back(&size);
    for (CUtensorMap& map : maps) params.push_back(&map);
    launch_step(index, step.blocks, stream.get(), params.data());
  }
}

void CudaKernel::launch_step(size_t step, unsigned blocks, CUstream stream, void** params) const {
  const Grid& grid = grids_[step];
  driver_.require(driver_.cuLaunchKernel(grid.function, blocks, 1, 1, grid.step.threads, 1, 1, grid.step.memory_bytes,
                                         stream, params, nullptr),
                  "launching the kernel");
}

std::vector<std::string> CudaKernel::launched_symbols() const {
  std::vector<std::string> symbols;
  symbols.reserve(grids_.size());
  for (const Grid& grid : grids_) symbols.push_back(grid.step.symbol);
  return symbols;
}

}  // namespace tw::launch
