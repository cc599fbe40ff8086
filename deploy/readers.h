#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <chrono>
#include <thread>

namespace tw::deploy {

/// Lets a writer that has replaced an atomic pointer wait until nobody reads what it pointed to. Readers never wait,
/// and those of different threads seldom share a cache line.
class Readers {
 public:
  /// Load the pointer while it lives.
  class Visit {
   public:
    explicit Visit(Readers& readers)
        : count_(readers.own_stripe().counts[readers.phase_.load(std::memory_order_relaxed) % 2]) {
      ++count_;
    }
    ~Visit() { count_.fetch_sub(1, std::memory_order_release); }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

   private:
    std::atomic<int>& count_;
  };

  /// Returns when every visit that began before the call has ended. One call at a time.
  void outlast() {
    // New visits go to the other count, so that each of the two drains.
    for (int turn = 0; turn < 2; ++turn) {
      const unsigned old = phase_++ % 2;
      for (const Stripe& stripe : stripes_) {
        while (stripe.counts[old] != 0) std::this_thread::sleep_for(std::chrono::microseconds(20));
      }
    }
  }

 private:
  struct alignas(64) Stripe {
    std::array<std::atomic<int>, 2> counts{};
  };

  Stripe& own_stripe() { return stripes_[static_cast<uint64_t>(pthread_self()) * 0x9E3779B97F4A7C15 >> 57]; }

  std::atomic<unsigned> phase_ = 0;
  std::array<Stripe, 128> stripes_;
};

}  // namespace tw::deploy
