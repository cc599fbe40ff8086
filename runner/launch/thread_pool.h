#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "runner/launch/scratch.h"

namespace tw::launch {

/// The entry point of a CPU kernel.
using BlockFunction = void (*)(void* const* tensors, char* scratch, int block);

/// Threads that run the blocks of a grid. They spin for a moment after each grid, so that the next starts at once,
/// and then sleep. They are not pinned: the scheduler knows better what else is running.
class ThreadPool {
 public:
  /// The caller of `run` counts as one of the `threads`. Throws Failure.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// Calls `function` once for each block, in no fixed order, and returns when all have. One call at a time.
  /// Throws Failure if there is no memory for the scratch.
  void run(BlockFunction function, void* const* tensors, int blocks, size_t scratch_bytes);

 private:
  void serve(int thread);
  void run_blocks(int thread);
  void stop();

  std::vector<Scratch> scratch_;
  std::vector<std::thread> helpers_;

  // The current grid. A thread reads these only while it holds a block, which keeps `run` from changing them.
  BlockFunction function_ = nullptr;
  void* const* tensors_ = nullptr;
  int blocks_ = 0;

  std::atomic<bool> stopping_ = false;
  alignas(64) std::atomic<int> grids_started_ = 0;
  alignas(64) std::atomic<int> unclaimed_ = 0;
  alignas(64) std::atomic<int> unfinished_ = 0;
};

}  // namespace tw::launch
