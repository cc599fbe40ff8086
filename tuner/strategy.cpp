#include "tuner/strategy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <utility>

#include "compiler/source/error.h"
#include "tuner/search/search.h"

namespace tw::tuner {
namespace {

class Exhaustive final : public Strategy {
 public:
  Exhaustive(const Space& space, uint64_t /*seed*/) : size_(space.size()) {}

  std::optional<uint64_t> propose() override { return next_ < size_ ? std::optional(next_++) : std::nullopt; }

 private:
  uint64_t size_;
  uint64_t next_ = 0;
};

/// A shuffle that takes no memory: it counts through a Feistel permutation of a range that covers the space, and skips
/// what falls outside.
class Random final : public Strategy {
 public:
  Random(const Space& space, uint64_t seed)
      : size_(space.size()),
        seed_(seed),
        half_bits_(std::max<int>(kLeastHalfBits, (std::bit_width(size_ - 1) + 1) / 2)) {}

  std::optional<uint64_t> propose() override {
    while (next_ >> (2 * half_bits_) == 0) {
      const uint64_t index = permute(next_++);
      if (index < size_) return index;
    }
    return std::nullopt;
  }

 private:
  static constexpr int kLeastHalfBits = 4;  // Narrower halves shuffle unevenly.
  static constexpr uint64_t kRounds = 6;

  uint64_t permute(uint64_t number) const {
    const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
    uint64_t high = number >> half_bits_;
    uint64_t low = number & mask;
    for (uint64_t round = 0; round < kRounds; ++round) {
      const std::array words = {seed_, round, low};
      high = std::exchange(low, high ^ (XXH3_64bits(words.data(), sizeof(words)) & mask));
    }
    return high << half_bits_ | low;
  }

  uint64_t size_;
  uint64_t seed_;
  int half_bits_;
  uint64_t next_ = 0;
};

/// The configs of a fixed order that break no rule.
template <typename Order>
class Lawful final : public Strategy {
 public:
  Lawful(const Space& space, uint64_t seed, const Guidance& guidance)
      : order_(space, seed), space_(space), broken_rules_(guidance.broken_rules), stop_(guidance.stop) {}

  std::optional<uint64_t> propose() override {
    gave_up_ = false;
    while (const std::optional<uint64_t> index = order_.propose()) {
      if (!broken_rules_ || broken_rules_(space_.at(*index)) == 0) return index;
      gave_up_ = stop_ && stop_();
      if (gave_up_) break;
    }
    return std::nullopt;
  }

  bool gave_up() const override { return gave_up_; }

 private:
  Order order_;
  Space space_;
  std::function<int(const Arguments&)> broken_rules_;
  std::function<bool()> stop_;
  bool gave_up_ = false;
};

class ModelGuided final : public Strategy {
 public:
  ModelGuided(const Space& space, uint64_t seed, const Guidance& guidance)
      : search_(space.dimensions(), seed, guidance) {}

  std::optional<uint64_t> propose() override { return search_.propose(); }
  void observe(uint64_t index, const Observation& observation) override { search_.observe(index, observation); }
  bool converged() const override { return search_.converged(); }
  bool gave_up() const override { return search_.gave_up(); }

 private:
  search::Search search_;
};

template <typename Kind>
std::unique_ptr<Strategy> make(const Space& space, uint64_t seed, const Guidance& guidance) {
  return std::make_unique<Kind>(space, seed, guidance);
}

using Factory = std::unique_ptr<Strategy> (*)(const Space&, uint64_t, const Guidance&);

constexpr std::array kStrategies = {std::pair{"exhaustive", &make<Lawful<Exhaustive>>},
                                    std::pair{"random", &make<Lawful<Random>>}, std::pair{"model", &make<ModelGuided>}};

Factory find_factory(const std::string& name, const Span& place) {
  std::vector<std::string> names;
  for (const auto& [known, factory] : kStrategies) {
    if (name == known) return factory;
    names.emplace_back(known);
  }
  throw Error(place, fmt::format("unknown strategy '{}'", name),
              fmt::format("the strategies are {}", fmt::join(names, ", ")));
}

}  // namespace

void require_strategy(const std::string& name, const Span& place) { find_factory(name, place); }

std::unique_ptr<Strategy> make_strategy(const std::string& name, const Space& space, uint64_t seed) {
  return make_strategy(name, space, seed, {});
}

std::unique_ptr<Strategy> make_strategy(const std::string& name, const Space& space, uint64_t seed,
                                        const Guidance& guidance) {
  return find_factory(name, {})(space, seed, guidance);
}

}  // namespace tw::tuner
