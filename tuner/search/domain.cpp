#include "tuner/search/domain.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace tw::tuner::search {
namespace {

constexpr int kNotInGrid = std::numeric_limits<int>::max();
constexpr size_t kMostKnownVerdicts = size_t{1} << 18;
constexpr size_t kDrawsPerSample = 4;
constexpr size_t kMostWalkers = 64;
constexpr uint32_t kMostNeighbourLevels = 24;
constexpr size_t kRepairStepsPerParameter = 24;
constexpr uint64_t kLongestHunt = uint64_t{1} << 22;

}  // namespace

Domain::Domain(const Grid& grid, const Guidance& guidance, uint64_t seed)
    : grid_(grid), broken_rules_(guidance.broken_rules), stop_(guidance.stop), random_(seed) {
  for (size_t at = 0; at < grid.parameters().size(); ++at) {
    if (grid.parameters()[at].values.size() > 1) varying_.push_back(at);
  }
  sweep_at_ = below(grid.size());
  sweep_stride_ = below(grid.size());
  while (std::gcd(sweep_stride_, grid.size()) != 1) ++sweep_stride_;
}

int Domain::broken_rules(uint64_t index) {
  if (!broken_rules_) return 0;
  if (const auto known = verdicts_.find(index); known != verdicts_.end()) return known->second;
  const int broken = broken_rules_(grid_.config(index));
  if (verdicts_.size() == kMostKnownVerdicts) verdicts_.clear();
  verdicts_.emplace(index, broken);
  return broken;
}

int Domain::broken_rules(const Levels& levels) {
  const std::optional<uint64_t> index = grid_.find(levels);
  return index ? broken_rules(*index) : kNotInGrid;
}

bool Domain::is_legal(uint64_t index) { return broken_rules(index) == 0; }

/// Changes one parameter: to the next value, or to any.
void Domain::step(Levels& levels) {
  if (varying_.empty()) return;
  const size_t at = varying_[below(varying_.size())];
  const uint32_t count = grid_.parameters()[at].values.size();
  uint32_t& level = levels[at];
  if (below(3) == 0) {
    level = (level + 1 + below(count - 1)) % count;
  } else {
    level = level == 0 || (level + 1 < count && below(2) == 0) ? level + 1 : level - 1;
  }
}

/// Most constraints bound sizes, so that what they leave lies towards the small values, or else the large.
Levels Domain::leaning_levels() {
  const uint64_t draws = 1 + below(6);
  const bool to_large = below(4) == 0;
  Levels levels;
  for (const Parameter& parameter : grid_.parameters()) {
    const uint64_t count = parameter.values.size();
    uint64_t level = count;
    for (uint64_t draw = 0; draw < draws; ++draw) level = std::min(level, below(count));
    levels.push_back(to_large ? count - 1 - level : level);
  }
  return levels;
}

std::optional<uint64_t> Domain::repair(Levels levels) {
  int broken = broken_rules(levels);
  for (size_t left = kRepairStepsPerParameter * varying_.size(); broken != 0 && left > 0 && !stopped(); --left) {
    Levels moved = levels;
    step(moved);
    const int now_broken = broken_rules(moved);
    if (now_broken > broken || now_broken == kNotInGrid) continue;
    broken = now_broken;
    levels = std::move(moved);
  }
  return broken == 0 ? grid_.find(levels) : std::nullopt;
}

std::vector<uint64_t> Domain::sample(size_t count) {
  std::vector<uint64_t> found;
  for (size_t left = kDrawsPerSample * count; left > 0 && found.size() < count; --left) {
    const uint64_t index = below(grid_.size());
    if (is_legal(index)) found.push_back(index);
  }
  if (found.size() == count) return found;

  // A repaired config may lie in a region that no walker can reach.
  if (const std::optional<uint64_t> repaired = repair(leaning_levels())) found.push_back(*repaired);
  for (const uint64_t index : found) {
    (walkers_.size() < kMostWalkers ? walkers_.emplace_back() : walkers_[below(kMostWalkers)]) = index;
  }
  for (size_t left = walkers_.empty() ? 0 : kDrawsPerSample * count; left > 0 && found.size() < count; --left) {
    uint64_t& walker = walkers_[below(walkers_.size())];
    for (const uint64_t moved : nearby(walker, 1)) found.push_back(walker = moved);
  }
  return found;
}

std::vector<uint64_t> Domain::neighbours(uint64_t index) {
  std::vector<uint64_t> found;
  Levels levels = grid_.levels(index);
  for (const size_t at : varying_) {
    const int64_t home = levels[at];
    const auto count = static_cast<int64_t>(grid_.parameters()[at].values.size());
    // Along a long axis, the steps grow with the distance.
    for (int64_t far = 1; far<count; far += count> kMostNeighbourLevels ? (far + 1) / 2 : 1) {
      for (const int64_t level : {home - far, home + far}) {
        if (level < 0 || level >= count) continue;
        levels[at] = level;
        const std::optional<uint64_t> other = grid_.find(levels);
        if (other && is_legal(*other)) found.push_back(*other);
      }
    }
    levels[at] = home;
  }
  return found;
}

std::vector<uint64_t> Domain::nearby(uint64_t index, size_t count) {
  std::vector<uint64_t> found;
  const Levels home = grid_.levels(index);
  for (size_t tried = 0; tried < count; ++tried) {
    Levels levels = home;
    for (uint64_t steps = 1 + below(4); steps > 0; --steps) step(levels);
    const std::optional<uint64_t> other = grid_.find(levels);
    if (other && *other != index && is_legal(*other)) found.push_back(*other);
  }
  return found;
}

std::optional<uint64_t> Domain::hunt(const std::function<bool(uint64_t)>& wanted) {
  const uint64_t steps_between_repairs = kRepairStepsPerParameter * (1 + varying_.size()) * 4;
  const auto keep = [&](uint64_t index) {
    if (walkers_.size() < kMostWalkers) walkers_.push_back(index);
    return index;
  };
  for (uint64_t steps = 1; steps <= kLongestHunt && !swept() && !stopped(); ++steps) {
    const bool is_found = wanted(sweep_at_) && is_legal(sweep_at_);
    if (is_found) return keep(sweep_at_);
    sweep_at_ = (sweep_at_ + sweep_stride_) % grid_.size();
    ++swept_;
    if (steps % steps_between_repairs != 0) continue;
    const std::optional<uint64_t> repaired = repair(leaning_levels());
    if (repaired && wanted(*repaired)) return keep(*repaired);
  }
  return std::nullopt;
}

}  // namespace tw::tuner::search
