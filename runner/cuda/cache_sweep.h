#pragma once

#include "runner/launch/cuda/cuda_kernel.h"

namespace tw::runner {

/// How much other memory must pass through the L2 cache to empty it: twice its size, since its replacement is not
/// strictly in order of use.
size_t bytes_to_flush_l2(const launch::Context& context);

/// Empties the L2 cache by reading other memory. Writing it would leave dirty lines, whose write-back would count as
/// the next kernel's traffic. Methods throw launch::Failure.
class CacheSweep {
 public:
  CacheSweep(const launch::Context& context, const launch::Stream& stream);

  void queue() const { kernel_.launch(stream_, {memory_.address()}); }

 private:
  const launch::Stream& stream_;
  int64_t blocks_;
  launch::DeviceMemory memory_;
  launch::CudaKernel kernel_;
};

}  // namespace tw::runner
