#include "tuner/task_pool.h"

namespace tw::tuner {

TaskPool::TaskPool(int threads) {
  threads_.reserve(threads);
  for (int n = 0; n < threads; ++n) threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
}

TaskPool::~TaskPool() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void TaskPool::wait_until_idle() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return unfinished_ == 0; });
}

void TaskPool::push(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(task));
  ++unfinished_;
  changed_.notify_all();
}

void TaskPool::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    const std::function<void()> task = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    task();
    lock.lock();
    --unfinished_;
    changed_.notify_all();
  }
}

}  // namespace tw::tuner
