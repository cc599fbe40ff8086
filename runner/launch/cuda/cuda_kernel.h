#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/launch/cuda/assert_record.h"

namespace tw::launch {

/// A cubin loaded into the current context, ready to launch.
class CudaKernel {
 public:
  /// Throws Failure if the cubin does not load, lacks a step's symbol, or a step asks for too much shared memory.
  CudaKernel(const Driver& driver, const std::string& cubin, const Recipe& recipe);

  /// Queues every step that has blocks. `tensors` has an address for each of the kernel's params. Throws Failure.
  void launch(const Stream& stream, std::vector<CUdeviceptr> tensors) const;
  /// Queues one of those steps, on a grid of its own. `params` is as the driver takes it.
  void launch_step(size_t step, unsigned blocks, CUstream stream, void** params) const;

  /// After a Failure in running it: throws FailedAssert if that was the cause.
  void throw_if_assert_failed() const {
    if (asserts_) asserts_->throw_if_failed();
  }

  /// The symbols that `launch` queues, in order.
  std::vector<std::string> launched_symbols() const;

 private:
  struct Grid {
    CUfunction function;
    Step step;
  };

  const Driver& driver_;
  Owned<CUmodule> module_;
  std::vector<Grid> grids_;
  std::vector<int32_t> sizes_;
  std::optional<AssertRecord> asserts_;
};

}  // namespace tw::launch
