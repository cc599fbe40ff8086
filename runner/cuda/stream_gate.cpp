#include "runner/cuda/stream_gate.h"

#include <atomic>
#include <future>

namespace tw::runner {

StreamGate::StreamGate(const launch::Driver& driver, const launch::Stream& stream) : driver_(driver), stream_(stream) {
  void* word = nullptr;
  driver.require(driver.cuMemHostAlloc(&word, sizeof(uint32_t), CU_MEMHOSTALLOC_DEVICEMAP), "making a stream's gate");
  word_ = {word, driver.cuMemFreeHost};
  *static_cast<uint32_t*>(word) = 0;
  driver.require(driver.cuMemHostGetDevicePointer(&mapped_word_, word, 0), "making a stream's gate");
}

bool StreamGate::run(const std::function<void()>& queue) {
  constexpr int kMostJams = 2;
  constexpr std::chrono::milliseconds kPatience{500};
  const CUresult closed = jams_ < kMostJams ? driver_.cuStreamWaitValue32(stream_.get(), mapped_word_, ++openings_,
                                                                          CU_STREAM_WAIT_VALUE_GEQ)
                                            : CUDA_ERROR_NOT_SUPPORTED;
  if (closed == CUDA_ERROR_NOT_SUPPORTED) {
    queue();
    stream_.synchronize();
    return true;
  }
  driver_.require(closed, "holding a stream back");

  // A launch blocks under a profiler that serialises kernels, and when it has to load code. So another thread opens
  // the gate: when `queueing` ends, by an exception too, or when its patience does.
  std::future<bool> opened_in_time;
  {
    std::promise<void> queueing;
    opened_in_time = std::async(std::launch::async, [this, kPatience, queued = queueing.get_future()] {
      const bool in_time = queued.wait_for(kPatience) == std::future_status::ready;
      std::atomic_ref(*static_cast<uint32_t*>(word_.get())).store(openings_);
      return in_time;
    });
    queue();
    queueing.set_value();
  }
  jams_ = opened_in_time.get() ? 0 : jams_ + 1;
  stream_.synchronize();
  return jams_ == 0;
}

}  // namespace tw::runner
