#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <random>
#include <string>

namespace tw::results {

/// How to wait for other processes' locks.
struct Waiting {
  const std::atomic<bool>* stop = nullptr;  ///< Once it is set, a wait ends at once. It must outlive the store.
  /// Hears a line for the user, on any thread: a long wait, or a warning. It must not throw.
  std::function<void(const std::string&)> tell;
  std::chrono::milliseconds patience = std::chrono::minutes(10);  ///< Outlasts the merge of a large store.

  bool stopped() const { return stop != nullptr && *stop; }
};

/// The pauses between tries for a lock. They are short and random, so that no process starves or keeps step with
/// another.
class LockWait {
 public:
  LockWait(Waiting waiting, std::string path);

  const Waiting& waiting() const { return waiting_; }

  void restart();
  /// Sleeps a little, or says that the wait is over.
  bool pause();
  /// Throws StoreInterrupted or StoreLocked.
  [[noreturn]] void give_up() const;

 private:
  Waiting waiting_;
  std::string path_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool told_ = false;
  std::minstd_rand random_;
};

}  // namespace tw::results
