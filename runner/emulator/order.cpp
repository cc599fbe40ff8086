#include "runner/emulator/order.h"

#include <algorithm>

#include "runner/emulator/lanes.h"

namespace tw::emulator {
namespace {

Clock::Entry later(Clock::Entry a, Clock::Entry b) {
  return {std::max(a[0], b[0]), std::max(a[1], b[1]), std::max(a[2], b[2])};
}

}  // namespace

void Clock::raise(Agent agent, Entry entry) {
  if (agent >= entries_.size()) entries_.resize(agent + 1);
  entries_[agent] = later(entries_[agent], entry);
}

void Clock::join(const Clock& other) {
  if (other.entries_.size() > entries_.size()) entries_.resize(other.entries_.size());
  std::transform(other.entries_.begin(), other.entries_.end(), entries_.begin(), entries_.begin(), later);
}

void Clock::fence(View view) {
  for (Entry& entry : entries_) entry[view] = entry[kGeneric];
}

bool Clock::covers(const Stamp& stamp) const {
  for (const int lane : Each{stamp.lanes}) {
    if (at(stamp.first + lane)[kGeneric] < stamp.time) return false;
  }
  return true;
}

bool Knowledge::lane_knows(int lane, const Stamp& stamp, View view) const {
  const auto reaches = [&](Clock::Entry entry) { return entry[view] >= stamp.time; };
  Lanes others = stamp.lanes;
  if (stamp.first == first_ && reaches(own(lane))) others &= ~only(lane);
  if (stamp.first == first_ + kLanes && reaches(copies_[lane])) others &= ~only(lane);
  for (const int other : Each{others}) {
    if (!reaches(clocks_[lane]->at(stamp.first + other))) return false;
  }
  return true;
}

bool Knowledge::knows(Lanes lanes, const Stamp& stamp, View view) const {
  const bool is_own = stamp.first - first_ < kAgentsInWarp;
  const Clock* asked = nullptr;
  for (const int lane : Each{lanes}) {
    if (clocks_[lane].get() == asked && !is_own) continue;
    asked = clocks_[lane].get();
    if (!lane_knows(lane, stamp, view)) return false;
  }
  return true;
}

void Knowledge::release(Lanes lanes, Clock& into) {
  const Clock* joined = nullptr;
  for (const int lane : Each{lanes}) {
    if (clocks_[lane].get() != joined) into.join(*(joined = clocks_[lane].get()));
    into.raise(first_ + kLanes + lane, copies_[lane]);
    into.raise(first_ + lane, own(lane));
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
  update(lanes, [&](Clock& mine) { mine.join(clock); });
}

void Knowledge::adopt(Lanes lanes, const std::shared_ptr<const Clock>& clock) {
  for (const int lane : Each{lanes}) clocks_[lane] = clock;
}

void Knowledge::learn(Lanes lanes, Agent agent, Clock::Entry entry) {
  update(lanes, [&](Clock& mine) { mine.raise(agent, entry); });
}

void Knowledge::fence_proxy(Lanes lanes, View view) {
  update(lanes, [&](Clock& mine) { mine.fence(view); });
  for (const int lane : Each{lanes}) {
    fenced_at_[lane][view] = now_;
    copies_[lane][view] = copies_[lane][kGeneric];
  }
  ++now_;
}

void Knowledge::await_copies(int lane, uint32_t left) {
  std::vector<uint32_t>& groups = groups_[lane];
  if (groups.size() <= left) return;
  copies_[lane][kGeneric] = groups[groups.size() - left - 1];
  groups.erase(groups.begin(), groups.end() - left);
}

}  // namespace tw::emulator
