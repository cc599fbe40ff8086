#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runner/launch/thread_pool.h"

namespace tw::runner {

/// Evicts some memory from every cache of every core, line by line, so that the cost follows its size and not theirs.
class CacheFlush {
 public:
  /// Each range starts on a page. Throws Error on a processor that is neither x86-64 nor 64-bit Arm.
  explicit CacheFlush(const std::vector<std::span<std::byte>>& ranges);

  /// The pool shares the work, which also keeps its threads awake for the kernel that follows.
  void run(launch::ThreadPool& pool);

 private:
  static void flush_piece(void* const* self, char* scratch, int piece);

  std::vector<std::span<std::byte>> pieces_;
  size_t line_bytes_ = 0;
  [[maybe_unused]] bool has_clflushopt_ = false;
};

}  // namespace tw::runner
