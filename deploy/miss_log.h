#pragma once

#include <tilewright/tilewright.h>

#include <atomic>
#include <mutex>
#include <set>
#include <span>
#include <string>

namespace tw::deploy {

/// Problems as the rows of a CSV file that `tune --problems` takes. Many threads and processes may share the file.
class MissLog {
 public:
  /// An empty path stops the log. Throws Refusal if the file cannot be written.
  void start(const std::string& path);
  bool is_on() const { return is_on_.load(std::memory_order_relaxed); }

  /// Each problem is written once, until the file has as many as a table may. A failure to write is ignored.
  void add(std::span<const tw_argument> problem);

 private:
  std::atomic<bool> is_on_ = false;
  std::mutex mutex_;
  std::string path_;
  std::set<std::string> seen_;
};

}  // namespace tw::deploy
