#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <unordered_map>
#include <vector>

#include "tuner/search/grid.h"

namespace tw::tuner::search {

/// Finds the legal configs of a grid without listing it. The grid must outlive it.
class Domain {
 public:
  Domain(const Grid& grid, const Guidance& guidance, uint64_t seed);

  bool is_legal(uint64_t index);

  /// Up to `count` legal configs from all over the space, for a bounded effort. Some may repeat.
  std::vector<uint64_t> sample(size_t count);

  /// The legal configs that differ from this one in one parameter.
  std::vector<uint64_t> neighbours(uint64_t index);

  /// Up to `count` legal configs a few random steps away, which can follow a constraint that ties parameters together.
  std::vector<uint64_t> nearby(uint64_t index, size_t count);

  /// A legal config near these levels, if a short walk finds one.
  std::optional<uint64_t> repair(Levels levels);

  /// The last resort, which may take millions of steps: any legal config that is `wanted`. What was once unwanted
  /// must stay so.
  std::optional<uint64_t> hunt(const std::function<bool(uint64_t)>& wanted);

  /// Whether `hunt` has looked at every config.
  bool swept() const { return swept_ == grid_.size(); }

  bool stopped() const { return stop_ && stop_(); }
  uint64_t below(uint64_t bound) { return random_() % bound; }

 private:
  int broken_rules(uint64_t index);
  int broken_rules(const Levels& levels);
  void step(Levels& levels);
  Levels leaning_levels();

  const Grid& grid_;
  std::function<int(const Arguments&)> broken_rules_;
  std::function<bool()> stop_;
  std::mt19937_64 random_;
  std::vector<size_t> varying_;  ///< The parameters with several values.
  std::unordered_map<uint64_t, int> verdicts_;
  std::vector<uint64_t> walkers_;  ///< Legal configs that wander, where blind draws find none.
  uint64_t sweep_at_ = 0;
  uint64_t sweep_stride_ = 1;
  uint64_t swept_ = 0;
};

}  // namespace tw::tuner::search
