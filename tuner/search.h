#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tuner/proposals.h"
#include "tuner/tuning.h"
#include "tuner/warm_start.h"

namespace tw::tuner {

/// The job's strategy; else exhaustive where the budget covers the space, and the model where it may not. A run that
/// takes no times gives the model nothing to learn, so it gets a random order instead.
std::string choose_strategy(const Plan& plan, bool timed);

/// Whether a strategy learns from its trials.
inline bool is_guided(const std::string& strategy) { return strategy == "model"; }

/// How many stations a search can keep busy without hearing its results too late to learn from them.
int64_t useful_stations(const Plan& plan, bool timed);

/// Decides which configs a run tries, how many at once, and when it ends. The plan must outlive it.
class Search {
 public:
  /// What a config turned out to be, once its code was generated.
  enum class Kind { Pruned, Twin, Distinct };

  /// What carries out the trials.
  struct Crew {
    int compilers = 1;
    int stations = 1;
    bool shares_cores = false;  ///< Whether they take turns.
  };

  /// `setting` is a hash of what else decides the outcomes.
  Search(const Plan& plan, const Target& target, const TuningOptions& options, std::string setting, Crew crew);

  const std::string& strategy() const { return strategy_; }
  bool guided() const { return is_guided(strategy_); }

  /// Before the first proposal, and only once.
  void start(WarmStart warm);

  /// How many distinct programs should be under way at once.
  size_t window() const;

  /// Up to `most` configs by number, and no more than the budget has room for. It gives none once it has ended, or
  /// while it must hear of the configs under way. Each goes to `charge` before the next call, and to `observe` later.
  std::vector<uint64_t> propose(size_t most);
  void charge(Kind kind);
  void observe(uint64_t index, const results::Outcome& outcome);

  /// Some of the seconds are kept back for the final.
  bool search_time_is_up() const;
  bool time_is_up() const { return past(1); }

  /// Set once nothing more will be proposed.
  const std::optional<Ending>& ending() const { return ending_; }
  /// Results may still be to come.
  bool has_proposed_all() const { return ending_ || charged_ == budget_; }
  void end(Ending ending) { ending_ = ending; }

 private:
  bool past(double share_of_seconds) const;
  std::optional<std::vector<double>> features(const Arguments& config);
  std::optional<Ending> guided_ending();
  std::optional<uint64_t> next();
  std::optional<uint64_t> next_untried(Proposals& order);
  std::string converged_key() const;

  const Plan& plan_;
  const Target& target_;
  const TuningOptions& options_;
  const std::string setting_;
  const Crew crew_;
  const std::string strategy_;
  const int64_t budget_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();

  std::deque<uint64_t> recalled_;
  std::optional<uint64_t> defaults_;  ///< Tried before the model's first proposal.
  std::optional<Proposals> order_;
  std::optional<Proposals> sweep_;   ///< Once the model finds no more: only a walk shows that there are none.
  std::set<uint64_t> tried_;         ///< Kept only by a guided search.
  bool may_have_converged_ = false;  ///< In an earlier run, after just the trials that are recalled.
  std::set<uint64_t> refused_;
  bool refusals_are_free_ = true;  ///< Until one turns out to be an error, which costs a candidate.
  std::optional<Ending> ending_;
  std::optional<double> best_us_;
  int64_t proposed_ = 0;
  int64_t observed_ = 0;
  int64_t charged_ = 0;
  int64_t pruned_in_a_row_ = 0;
  int64_t twins_in_a_row_ = 0;
};

}  // namespace tw::tuner
