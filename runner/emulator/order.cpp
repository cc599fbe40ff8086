#include "runner/emulator/order.h"

#include <algorithm>

#include "runner/emulator/lanes.h"

namespace tw::emulator {
namespace {

Clock::Entry later(Clock::Entry a, Clock::Entry b) { return {std::max(a.seen, b.seen), std::max(a.fenced, b.fenced)}; }

}  // namespace

void Clock::raise(Agent agent, Entry entry) {
  if (agent >= entries_.size()) entries_.resize(agent + 1);
  entries_[agent] = later(entries_[agent], entry);
}

void Clock::join(const Clock& other) {
  if (other.entries_.size() > entries_.size()) entries_.resize(other.entries_.size());
  std::transform(other.entries_.begin(), other.entries_.end(), entries_.begin(), entries_.begin(), later);
}

void Clock::fence() {
  for (Entry& entry : entries_) entry.fenced = entry.seen;
}

bool Clock::covers(const Stamp& stamp) const {
  for (const int lane : Each{stamp.lanes}) {
    if (at(stamp.first + lane).seen < stamp.time) return false;
  }
  return true;
}

bool Knowledge::lane_knows(int lane, const Stamp& stamp, bool for_async_proxy) const {
  const auto reaches = [&](Clock::Entry entry) { return (for_async_proxy ? entry.fenced : entry.seen) >= stamp.time; };
  Lanes others = stamp.lanes;
  if (stamp.first == first_ && reaches({now_, fenced_at_[lane]})) others &= ~only(lane);
  if (stamp.first == first_ + kLanes && reaches(copies_[lane])) others &= ~only(lane);
  for (const int other : Each{others}) {
    if (!reaches(clocks_[lane]->at(stamp.first + other))) return false;
  }
  return true;
}

bool Knowledge::knows(Lanes lanes, const Stamp& stamp, bool for_async_proxy) const {
  const bool is_own = stamp.first - first_ < kAgentsInWarp;
  const Clock* asked = nullptr;
  for (const int lane : Each{lanes}) {
    if (clocks_[lane].get() == asked && !is_own) continue;
    asked = clocks_[lane].get();
    if (!lane_knows(lane, stamp, for_async_proxy)) return false;
  }
  return true;
}

void Knowledge::release(Lanes lanes, Clock& into) {
  const Clock* joined = nullptr;
  for (const int lane : Each{lanes}) {
    if (clocks_[lane].get() != joined) into.join(*(joined = clocks_[lane].get()));
    into.raise(first_ + kLanes + lane, copies_[lane]);
    into.raise(first_ + lane, {now_, fenced_at_[lane]});
  }
  ++now_;
}

template <class Change>
void Knowledge::update(Lanes lanes, const Change& change) {
  while (lanes != 0) {
    const std::shared_ptr<const Clock> old = clocks_[first_lane(lanes)];
    const auto changed = std::make_shared<Clock>(*old);
    change(*changed);
    for (const int lane : Each{lanes}) {
      if (clocks_[lane] != old) continue;
      clocks_[lane] = changed;
      lanes &= ~only(lane);
    }
  }
}

void Knowledge::acquire(Lanes lanes, const Clock& clock) {
  update(lanes, [&](Clock& own) { own.join(clock); });
}

void Knowledge::adopt(Lanes lanes, const std::shared_ptr<const Clock>& clock) {
  for (const int lane : Each{lanes}) clocks_[lane] = clock;
}

void Knowledge::learn(Lanes lanes, Agent agent, Clock::Entry entry) {
  update(lanes, [&](Clock& own) { own.raise(agent, entry); });
}

void Knowledge::fence_proxy(Lanes lanes) {
  update(lanes, [](Clock& own) { own.fence(); });
  for (const int lane : Each{lanes}) {
    fenced_at_[lane] = now_;
    copies_[lane].fenced = copies_[lane].seen;
  }
  ++now_;
}

void Knowledge::await_copies(int lane, uint32_t left) {
  std::vector<uint32_t>& groups = groups_[lane];
  if (groups.size() <= left) return;
  copies_[lane].seen = groups[groups.size() - left - 1];
  groups.erase(groups.begin(), groups.end() - left);
}

}  // namespace tw::emulator
