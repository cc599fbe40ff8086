#pragma once

#include <functional>

#include "runner/launch/cuda/resources.h"

namespace tw::runner {

/// Holds a stream back until all of some work is queued, so that the GPU never waits for the host in the middle of it.
/// Methods throw launch::Failure.
class StreamGate {
 public:
  StreamGate(const launch::Driver& driver, const launch::Stream& stream);

  /// Calls `queue` behind the gate, and waits for its work. Returns false if the gate had to open early, because
  /// `queue` waited for the GPU itself. Where that keeps happening, or the GPU has no such gates, it stays open.
  bool run(const std::function<void()>& queue);

 private:
  const launch::Driver& driver_;
  const launch::Stream& stream_;
  launch::Owned<void*> word_;  ///< Of the host's memory: the number of the last opening.
  CUdeviceptr mapped_word_ = 0;
  uint32_t openings_ = 0;
  int jams_ = 0;  ///< In a row.
};

}  // namespace tw::runner
