#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "tuner/search/gaussian_process.h"
#include "tuner/search/guidance.h"

namespace tw::tuner::search {

struct Trial {
  uint64_t config = 0;
  Observation outcome;

  bool has_time() const { return outcome.kind == Observation::Kind::Timed || outcome.kind == Observation::Kind::Rough; }
};

using Encoder = std::function<Points(const std::vector<uint64_t>&)>;

/// Learns the speed of configs, as best time / time, from the trials that have a time.
class SpeedModel {
 public:
  /// Flattening the slower half of the speeds spends the fit on the fast ones, but bends a straight trend.
  SpeedModel(const std::vector<Column>& columns, Encoder encode, bool flattens);

  /// Some trial has a time. Those of the last call keep their places.
  void learn(const std::vector<Trial>& trials, const std::vector<uint64_t>& pending);

  /// How much each config is expected to add to the best speed, were the model `doubt` times as unsure as it is.
  std::vector<double> gains(const std::vector<uint64_t>& configs, double doubt) const;

 private:
  GaussianProcess process_;
  Encoder encode_;
  bool flattens_;
  std::vector<size_t> studied_;  ///< The trials in the fit: not all, once there are hundreds.
  size_t considered_ = 0;
  size_t next_refit_ = 0;
  double to_beat_ = 1;
};

/// Learns which configs fail or are rejected.
class FailureModel {
 public:
  FailureModel(const std::vector<Column>& columns, Encoder encode);

  void learn(const std::vector<Trial>& trials);

  /// How likely each config is to give a time; never 0. Just after failures, a doubtful config has next to no chance.
  std::vector<double> chances(const std::vector<uint64_t>& configs) const;

 private:
  GaussianProcess process_;
  Encoder encode_;
  std::vector<size_t> studied_;
  size_t considered_ = 0;
  size_t next_refit_ = 0;
  bool has_failures_ = false;
  bool is_wary_ = false;
};

}  // namespace tw::tuner::search
