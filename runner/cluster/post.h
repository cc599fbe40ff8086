#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace tw::runner {

using Bytes = std::vector<uint8_t>;

/// Carries letters between rank 0 and the other ranks, in order, and notices a rank that falls silent.
/// A thread of its own makes every MPI call. It sleeps between them, where MPI's own waiting would spin on a core that
/// may be timing a kernel. Every method may be called from many threads.
class Post {
 public:
  struct Letter {
    int rank = 0;  ///< At the other end.
    Bytes bytes;   ///< Empty in the last letter from a rank that is lost.
  };

  /// Joins the other ranks. Throws Error.
  explicit Post(std::chrono::duration<double> longest_silence);
  /// Gives the last letters a moment to leave. Ends MPI only after `agree_to_end`.
  ~Post();
  Post(const Post&) = delete;
  Post& operator=(const Post&) = delete;

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// `bytes` is not empty, and under 2 GiB.
  void send(int to, Bytes bytes);
  /// Nothing if none comes within a moment.
  std::optional<Letter> receive();

  /// Ending MPI waits for all ranks, so it is only for when all are known to be there.
  void agree_to_end();

 private:
  class Rounds;

  void work(std::promise<void>& joined);

  const std::chrono::duration<double> longest_silence_;
  int rank_ = 0;
  int size_ = 1;

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable delivered_;
  std::deque<Letter> outbox_;
  std::deque<Letter> inbox_;
  bool closing_ = false;
  bool agreed_ = false;
  std::jthread thread_;  // Last, so that it stops while the rest is alive.
};

}  // namespace tw::runner
