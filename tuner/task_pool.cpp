#include "tuner/task_pool.h"

#include <algorithm>

namespace tw::tuner {

TaskPool::TaskPool(int threads) : most_threads_(threads) {}

TaskPool::~TaskPool() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void TaskPool::wait_until_idle() {
  std::unique_lock lock(mutex_);
  idle_.wait(lock, [&] { return unfinished_ == 0; });
}

void TaskPool::push(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(task));
  if (std::ssize(threads_) < std::min(++unfinished_, most_threads_)) {
    threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }
  pushed_.notify_one();
}

void TaskPool::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (pushed_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    const std::function<void()> task = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    task();
    lock.lock();
    if (--unfinished_ == 0) idle_.notify_all();
  }
}

}  // namespace tw::tuner
