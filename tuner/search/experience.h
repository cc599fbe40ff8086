#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "tuner/search/encoding.h"
#include "tuner/search/gaussian_process.h"
#include "tuner/search/grid.h"

namespace tw::tuner::search {

/// What one earlier task says of the configs of this space. The grid and the encoding must outlive it.
class Experience {
 public:
  /// The prior has a trial with a time.
  Experience(const Prior& prior, const Grid& grid, const Encoding& encoding);

  double closeness() const { return closeness_; }

  /// The levels nearest to its fastest configs, the fastest first.
  const std::vector<Levels>& winners() const { return winners_; }

  /// Its best time / its time for each config, which is predicted if it did not try the config.
  std::vector<float> speeds(const std::vector<uint64_t>& configs);

 private:
  const Grid& grid_;
  const Encoding& encoding_;
  double closeness_;
  std::vector<Levels> winners_;
  std::unordered_map<uint64_t, float> tried_;
  std::unordered_map<uint64_t, float> predicted_;
  Points sample_;
  std::vector<double> sample_speeds_;
  std::optional<GaussianProcess> model_;  ///< Of the sample; fitted when first needed.
};

/// Of the closest few priors that have a time and share a parameter with the grid, the closest first.
std::vector<Experience> gather_experience(const std::vector<Prior>& priors, const Grid& grid, const Encoding& encoding);

}  // namespace tw::tuner::search
