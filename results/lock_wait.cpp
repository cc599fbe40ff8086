#include "results/lock_wait.h"

#include <fmt/core.h>

#include <thread>
#include <utility>

#include "results/store_error.h"

namespace tw::results {

LockWait::LockWait(Waiting waiting, std::string path)
    : waiting_(std::move(waiting)), path_(std::move(path)), random_(start_.time_since_epoch().count()) {}

void LockWait::restart() {
  start_ = std::chrono::steady_clock::now();
  told_ = false;
}

bool LockWait::pause() {
  constexpr std::chrono::seconds kLong(3);
  constexpr int kShortPauseUs = 4'000;
  constexpr int kLongPauseUs = 50'000;
  const auto waited = std::chrono::steady_clock::now() - start_;
  if (waiting_.stopped() || waited >= waiting_.patience) return false;
  if (waited > kLong && waiting_.tell && !std::exchange(told_, true)) {
    waiting_.tell(fmt::format("waiting for another program's lock on the store {}", path_));
  }
  std::this_thread::sleep_for(std::chrono::microseconds(random_() % (waited > kLong ? kLongPauseUs : kShortPauseUs)));
  return true;
}

void LockWait::give_up() const {
  if (waiting_.stopped()) throw StoreInterrupted(path_);
  const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start_;
  throw StoreLocked(fmt::format("the store {} has been locked for {:.0f} s", path_, waited.count()),
                    "another program has a transaction open on it, or is writing it on the machine that exports it");
}

}  // namespace tw::results
