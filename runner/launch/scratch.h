#pragma once

#include <cstddef>

namespace tw::launch {

/// One thread's working memory. It lies on huge pages where the system grants them, so that packed tiles map evenly
/// onto the cache's sets, and between inaccessible pages.
class Scratch {
 public:
  Scratch() = default;
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  /// Makes `data()` at least that long; its contents are then undefined. Throws Failure.
  void reserve(size_t bytes);

  char* data() const { return data_; }

 private:
  void* mapping_ = nullptr;
  size_t mapped_bytes_ = 0;
  char* data_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace tw::launch
