#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "runner/launch/recipe.h"
#include "runner/launch/thread_pool.h"

namespace tw::launch {

/// A shared object loaded into this process, ready to run. It touches no file.
class CpuKernel {
 public:
  /// `binary` is the contents of the shared object. Throws Failure if it does not load, or lacks a step's symbol.
  CpuKernel(std::string_view binary, const Recipe& recipe);

  /// `tensors` has one pointer for each of the kernel's params, and then its sizes. Throws Failure if there is no
  /// memory for the scratch, and FailedAssert. A kernel with asserts runs once at a time.
  void run(ThreadPool& pool, void* const* tensors) const;
  /// One step of that, on a grid of its own.
  void run_step(size_t step, int blocks, ThreadPool& pool, void* const* tensors) const;

 private:
  class Image;
  struct Grid {
    BlockFunction function;
    int blocks;
    size_t scratch_bytes;
  };

  std::shared_ptr<const Image> image_;
  std::vector<Grid> grids_;
  std::vector<std::string> assertions_;
  unsigned* assert_record_ = nullptr;
};

}  // namespace tw::launch
