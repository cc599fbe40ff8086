#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "tuner/search/domain.h"
#include "tuner/search/encoding.h"
#include "tuner/search/experience.h"
#include "tuner/search/features.h"
#include "tuner/search/grid.h"
#include "tuner/search/guidance.h"
#include "tuner/search/surrogate.h"

namespace tw::tuner::search {

/// The model-guided search of docs/search.md. Its functions are those of a Strategy.
class Search {
 public:
  Search(const Dimensions& dimensions, uint64_t seed, const Guidance& guidance);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  std::optional<uint64_t> propose();
  void observe(uint64_t config, Observation outcome);
  bool converged() const;
  bool gave_up() const { return gave_up_; }

 private:
  struct Candidate {
    uint64_t config = 0;
    double worth = 0;
  };
  using Ranking = std::vector<Candidate>;  ///< The worthiest first.

  bool is_new(uint64_t config) const { return !taken_.contains(config); }
  bool passes_features(uint64_t config);
  std::optional<uint64_t> first_passing(const Ranking& ranking);
  std::vector<uint64_t> fastest(size_t count) const;
  size_t spent() const;
  double doubt() const;

  std::vector<Column> columns() const;
  Encoder encoder(bool with_features);

  std::optional<uint64_t> choose();
  std::optional<uint64_t> opening_from_priors();
  std::optional<uint64_t> opening_spread_out();
  std::optional<uint64_t> most_promising();
  Ranking candidates();
  void rank(const std::vector<uint64_t>& configs, const SpeedModel& model, Ranking& ranking) const;
  Ranking reranked_by_features(const Ranking& ranking);

  Grid grid_;
  Domain domain_;
  Encoding encoding_;
  std::vector<Experience> experience_;
  decltype(Guidance::features) ask_features_;
  std::optional<uint64_t> budget_;

  std::vector<Trial> trials_;
  std::unordered_map<uint64_t, size_t> trial_of_;
  std::vector<uint64_t> pending_;
  std::unordered_set<uint64_t> taken_;  ///< Proposed or observed.
  Features features_;

  SpeedModel speeds_;
  std::optional<SpeedModel> speeds_by_features_;
  FailureModel failures_;
  std::optional<std::vector<uint64_t>> prior_winners_;  ///< Made legal, when first needed.
  std::vector<uint64_t> runners_up_;                    ///< Of the last proposal.
  double recent_gain_ = 1;                              ///< The highest expected gain of the latest proposals, fading.
  bool gave_up_ = false;
};

}  // namespace tw::tuner::search
