#pragma once

#include <future>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "runner/cluster/protocol.h"

namespace tw::runner {

/// Rank 0's calls to the other ranks. Its end dismisses them. Every method may be called from many threads.
class Switchboard {
 public:
  /// The post must outlive it.
  Switchboard(Post& post, Interruption interruption);
  ~Switchboard();
  Switchboard(const Switchboard&) = delete;
  Switchboard& operator=(const Switchboard&) = delete;

  /// Waits for a rank's first letter; call it once. Throws NodeLost and Interrupted.
  Bytes greeting(int rank);

  /// Waits for the Return, and throws the BuildFailure or the Error that it may hold. Throws NodeLost and Interrupted.
  Return ask(int rank, Call call);
  void tell(int rank, const Call& call) { post_.send(rank, encode(call)); }

  /// A number that no call or problem has had.
  uint64_t next_id() { return ++last_id_; }

 private:
  struct Line {
    std::promise<Bytes> greeting;
    bool greeted = false;
    std::map<uint64_t, std::promise<Return>> waiting;
    std::exception_ptr loss;
  };

  void deliver(Post::Letter letter);
  void lose(int rank, const std::string& cause);

  Post& post_;
  Interruption interruption_;
  std::atomic<uint64_t> last_id_ = 0;
  std::mutex mutex_;
  std::vector<Line> lines_;  ///< By rank.
  std::jthread thread_;      // Last, so that it stops while the rest is alive.
};

}  // namespace tw::runner
