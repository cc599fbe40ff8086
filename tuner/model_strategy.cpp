#include "tuner/model_strategy.h"

#include <random>
#include <set>

namespace tw::tuner {
namespace {

/// Takes turns between a random config and a neighbour of the best one.
class Climber final : public Strategy {
 public:
  Climber(const Space& space, uint64_t seed, const Guidance& guidance)
      : space_(space), guidance_(guidance), shuffled_(make_strategy("random", space, seed, guidance)), random_(seed) {}

  std::optional<uint64_t> propose() override {
    if (best_ && seen_.size() % 2 == 0) {
      uint64_t stride = space_.size();
      for (const auto& choices : space_.dimensions()) {
        stride /= choices.size();
        const uint64_t index = *best_ + (random_() % choices.size() - *best_ / stride % choices.size()) * stride;
        const bool legal = !guidance_.broken_rules || guidance_.broken_rules(space_.at(index)) == 0;
        if (legal && seen_.insert(index).second) return index;
      }
    }
    while (const std::optional<uint64_t> index = shuffled_->propose()) {
      if (seen_.insert(*index).second) return index;
    }
    return std::nullopt;
  }

  void observe(uint64_t index, const Observation& observation) override {
    seen_.insert(index);
    if (observation.kind != Observation::Kind::Timed || (best_ && observation.time >= best_time_)) return;
    best_ = index;
    best_time_ = observation.time;
  }

 private:
  Space space_;
  Guidance guidance_;
  std::unique_ptr<Strategy> shuffled_;
  std::mt19937_64 random_;
  std::set<uint64_t> seen_;
  std::optional<uint64_t> best_;
  double best_time_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_model_strategy(const Space& space, uint64_t seed, const Guidance& guidance) {
  return std::make_unique<Climber>(space, seed, guidance);
}

}  // namespace tw::tuner
