#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace tw::tuner {

/// Runs tasks on at most so many threads, in the order given. Its end drops the tasks that have not started, and
/// waits for the others.
class TaskPool {
 public:
  explicit TaskPool(int threads);
  ~TaskPool();

  template <typename Task>
  auto submit(Task task) {
    auto packaged = std::make_shared<std::packaged_task<decltype(task())()>>(std::move(task));
    auto result = packaged->get_future();
    push([packaged] { (*packaged)(); });
    return result;
  }

  int threads() const { return most_threads_; }

  /// Returns once no task is waiting or running.
  void wait_until_idle();

 private:
  void push(std::function<void()> task);
  void serve(const std::stop_token& stop);

  int most_threads_;
  std::mutex mutex_;
  std::condition_variable_any pushed_;
  std::condition_variable idle_;
  std::deque<std::function<void()>> waiting_;
  int unfinished_ = 0;
  std::vector<std::jthread> threads_;  // Last, so that they stop while the rest is alive.
};

}  // namespace tw::tuner
