#include "tuner/schedule.h"

#include <algorithm>
#include <deque>
#include <utility>

namespace tw::tuner {
namespace {

class Scheduler {
 public:
  Scheduler(Fleet& fleet, const std::vector<Demand>& demands, const std::function<bool(size_t, const Share&)>& work)
      : fleet_(fleet),
        demands_(demands),
        work_(work),
        waiting_(fleet.kinds()),
        promised_(fleet.kinds()),
        shares_(demands.size()),
        pool_(static_cast<int>(demands.size())) {
    for (size_t number = 0; number < demands.size(); ++number) waiting_[demands[number].kind].push_back(number);
  }

  void run() {
    std::unique_lock lock(mutex_);
    for (start_some(); running_ > 0; start_some()) changed_.wait(lock);
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void start_some() {
    for (size_t kind = 0; kind < waiting_.size(); ++kind) {
      const bool is_gpu = fleet_.device(kind).info().target.is_cuda();
      // A kind that has lost its stations may still have all its trials in the store, or else says why it fails.
      const int stations = std::max(fleet_.stations(kind), 1);
      while (!stopped_ && !alone_ && !waiting_[kind].empty() && (is_gpu ? promised_[kind] < stations : running_ == 0)) {
        const size_t number = waiting_[kind].front();
        waiting_[kind].pop_front();
        const Share share{fleet_, kind, static_cast<int>(std::clamp<int64_t>(demands_[number].stations, 1, stations)),
                          [this, number] {
                            const std::lock_guard lock(mutex_);
                            promise(number, 1);
                          }};
        promise(number, share.stations);
        ++running_;
        alone_ = !is_gpu;
        pool_.submit([this, number, share] { carry_out(number, share); });
      }
    }
  }

  void carry_out(size_t number, const Share& share) {
    bool goes_on = false;
    std::exception_ptr failure;
    try {
      goes_on = work_(number, share);
    } catch (...) {
      failure = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = failure;
    stopped_ = stopped_ || !goes_on;
    promise(number, 0);
    --running_;
    alone_ = false;
  }

  void promise(size_t number, int stations) {
    promised_[demands_[number].kind] += stations - std::exchange(shares_[number], stations);
    changed_.notify_one();
  }

  Fleet& fleet_;
  const std::vector<Demand>& demands_;
  const std::function<bool(size_t, const Share&)>& work_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::deque<size_t>> waiting_;  ///< By kind, as is the next.
  std::vector<int> promised_;
  std::vector<int> shares_;  ///< What each demand is promised now.
  int running_ = 0;
  bool alone_ = false;
  bool stopped_ = false;
  std::exception_ptr failure_;
  TaskPool pool_;  // Last: its tasks use the other members.
};

}  // namespace

void schedule(Fleet& fleet, const std::vector<Demand>& demands, const std::function<bool(size_t, const Share&)>& work) {
  Scheduler(fleet, demands, work).run();
}

}  // namespace tw::tuner
