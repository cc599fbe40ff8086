#include "runner/launch/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <system_error>

#include "runner/launch/recipe.h"

namespace tw::launch {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::microseconds kBusyFor{20};
constexpr std::chrono::microseconds kAwakeFor{2000};

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Returns the first value of `counter` that is `wanted`. Spins, then yields (the thread that we wait for may need this
/// core), then sleeps until notified.
int await(const std::atomic<int>& counter, auto wanted) {
  int value = counter.load(std::memory_order_acquire);
  if (wanted(value)) return value;
  const Clock::time_point start = Clock::now();
  do {
    const Clock::duration waited = Clock::now() - start;
    if (waited < kBusyFor) {
      relax();
    } else if (waited < kAwakeFor) {
      std::this_thread::yield();
    } else {
      counter.wait(value);
    }
    value = counter.load(std::memory_order_acquire);
  } while (!wanted(value));
  return value;
}

}  // namespace

ThreadPool::ThreadPool(int threads) : scratch_(std::max(threads, 1)) {
  try {
    for (int thread = 1; thread < threads; ++thread) helpers_.emplace_back([this, thread] { serve(thread); });
  } catch (const std::system_error& error) {
    stop();
    throw Failure("cannot start " + std::to_string(threads) + " threads: " + error.what());
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  ++grids_started_;
  grids_started_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::run(BlockFunction function, void* const* tensors, int blocks, size_t scratch_bytes) {
  for (Scratch& scratch : scratch_) scratch.reserve(scratch_bytes);
  if (helpers_.empty() || blocks <= 1) {
    for (int block = 0; block < blocks; ++block) function(tensors, scratch_[0].data(), block);
    return;
  }
  function_ = function;
  tensors_ = tensors;
  blocks_ = blocks;
  unfinished_.store(blocks, std::memory_order_relaxed);
  unclaimed_.store(blocks, std::memory_order_release);
  ++grids_started_;
  grids_started_.notify_all();
  run_blocks(0);
  await(unfinished_, [](int count) { return count == 0; });
}

void ThreadPool::serve(int thread) {
  for (int seen = 0;;) {
    seen = await(grids_started_, [seen](int count) { return count != seen; });
    if (stopping_) return;
    run_blocks(thread);
  }
}

// `run` waits for blocks and not for threads, so a thread that wakes late delays nobody. Such a thread may claim blocks
// of a later grid than the one that woke it, which is as good.
void ThreadPool::run_blocks(int thread) {
  // Claims shrink towards the end: few of them for a grid of tiny blocks, and an even finish for any grid.
  const int shares = 8 * static_cast<int>(scratch_.size());
  int finished = 0;
  for (int left = unclaimed_.load(std::memory_order_relaxed); left > 0;) {
    const int count = std::max(left / shares, 1);
    if (!unclaimed_.compare_exchange_weak(left, left - count, std::memory_order_acquire, std::memory_order_relaxed)) {
      continue;
    }
    const int first = blocks_ - left;
    for (int block = first; block < first + count; ++block) function_(tensors_, scratch_[thread].data(), block);
    finished += count;
    left = unclaimed_.load(std::memory_order_relaxed);
  }
  if (finished > 0 && unfinished_.fetch_sub(finished) == finished) unfinished_.notify_one();
}

}  // namespace tw::launch
