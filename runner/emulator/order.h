#pragma once

#include <array>
#include <memory>
#include <vector>

#include "runner/emulator/program.h"

// Which accesses are ordered before a thread's next one (PTX ISA, "Memory Consistency Model"), by vector clocks. So a
// race is found whether or not its accesses happen to collide in this run.
namespace tw::emulator {

/// Something whose accesses finish in order: a thread, its cp.async groups, its bulk groups, a warp's wgmma groups, or
/// the phases of an mbarrier. A warp's threads are the agents from `kAgentsInWarp * warp`, and their cp.async groups
/// follow them.
using Agent = uint32_t;
inline constexpr Agent kAgentsInWarp = 2 * kLanes;

/// The accesses of the agents `first + lane`, up to a time of their own.
struct Stamp {
  Agent first = 0;
  Lanes lanes = 1;
  uint32_t time = 0;
};

/// The async proxy sees only what was seen before a proxy fence for that memory.
enum View : uint8_t { kGeneric, kAsyncShared, kAsyncGlobal };

class Clock {
 public:
  using Entry = std::array<uint32_t, 3>;  ///< A time for each View.

  Entry at(Agent agent) const { return agent < entries_.size() ? entries_[agent] : Entry{}; }
  void raise(Agent agent, Entry entry);
  void join(const Clock& other);
  void fence(View view);
  bool covers(const Stamp& stamp) const;

 private:
  std::vector<Entry> entries_;
};

/// What each lane of a warp has synchronised with.
class Knowledge {
 public:
  explicit Knowledge(Agent first) : first_(first) { clocks_.fill(std::make_shared<Clock>()); }

  /// Of the lanes' next accesses.
  Stamp now(Lanes lanes) const { return {first_, lanes, now_}; }
  /// Of a lane's next cp.async.
  Stamp open_copies(int lane) const { return {first_ + kLanes, Lanes{1} << lane, batches_[lane] + 1}; }

  /// Whether those accesses are ordered before the next one of each of the lanes.
  bool knows(Lanes lanes, const Stamp& stamp, View view = kGeneric) const;

  void release(Lanes lanes, Clock& into);
  void acquire(Lanes lanes, const Clock& clock);
  /// `acquire`, of a clock that the lanes have just released into.
  void adopt(Lanes lanes, const std::shared_ptr<const Clock>& clock);
  void learn(Lanes lanes, Agent agent, Clock::Entry entry);
  void fence_proxy(Lanes lanes, View view);

  /// Returns the stamp of the lane's cp.asyncs so far. Later ones get a later time.
  Stamp close_copies(int lane) { return {first_ + kLanes, Lanes{1} << lane, ++batches_[lane]}; }
  void commit_copies(int lane) { groups_[lane].push_back(close_copies(lane).time); }
  /// For all but that many of the lane's newest groups.
  void await_copies(int lane, uint32_t left);

 private:
  template <class Change>
  void update(Lanes lanes, const Change& change);
  Clock::Entry own(int lane) const { return {now_, fenced_at_[lane][kAsyncShared], fenced_at_[lane][kAsyncGlobal]}; }
  bool lane_knows(int lane, const Stamp& stamp, View view) const;

  Agent first_;
  uint32_t now_ = 1;
  // Lanes share a clock until they synchronise apart. So that they can, what each knows of itself is kept aside.
  std::array<std::shared_ptr<const Clock>, kLanes> clocks_;
  std::array<Clock::Entry, kLanes> fenced_at_{};
  std::array<Clock::Entry, kLanes> copies_{};
  std::array<uint32_t, kLanes> batches_{};
  std::array<std::vector<uint32_t>, kLanes> groups_;  ///< The time of each that is committed and not waited for.
};

}  // namespace tw::emulator
