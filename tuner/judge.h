#pragma once

#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tuner/candidate.h"
#include "tuner/fleet.h"
#include "tuner/referee.h"
#include "tuner/task_pool.h"
#include "tuner/tuning.h"

namespace tw::tuner {

/// It throws what `Device::build` does.
using Build = std::shared_future<runner::Program>;

/// A candidate and its program.
struct Contender {
  Candidate candidate;
  Build build;
};

/// Builds, checks and times the candidates of one problem on a team of stations. It makes the answer when it is first
/// needed, so a run that reuses every trial makes none; that may change the plan's reference.
///
/// One thread calls it. Its outcomes have no key, and its methods throw Error, NodeLost and Interrupted.
class Judge {
 public:
  struct Verdict {
    uint64_t ticket = 0;
    results::Outcome outcome;
  };

  Judge(Plan& plan, const Share& share, const TuningOptions& options, Listener& listener);

  /// Whether a compiler would disturb the timing.
  bool shares_cores() const { return shares_cores_; }

  Build start_build(const Candidate& candidate);

  /// Whether another candidate should be submitted before the next verdict is collected.
  bool has_room() const;
  bool is_idle() const { return under_way_ == 0; }
  /// Has a station check the contender, and time it if `timed`.
  void submit(uint64_t ticket, const Contender& contender, bool timed);
  /// The verdicts that have come since the last call; if `wait`, at least one, unless it is idle.
  std::vector<Verdict> collect(bool wait);
  /// Clear losers to this time get only a few samples.
  void set_best(std::optional<double> best_us) { best_us_ = best_us.value_or(0); }

  // These run on one station, which stays the same unless it fails. They give nothing if no answer can be made.
  std::vector<results::Outcome> round(const std::vector<const Contender*>& field);
  std::optional<results::Outcome> count(const Contender& contender);

 private:
  results::Outcome judge(const Build& build, std::set<std::string> scratch, bool timed);
  std::vector<results::Outcome> run(const runner::Order& order);
  std::vector<results::Outcome> run_alone(runner::Order::Kind kind, const std::vector<const Contender*>& field);
  std::set<std::string> scratch_of(const Candidate& candidate) const;
  std::optional<std::string> try_referee(const Reference& reference);
  std::optional<std::string> require_referee(const Candidate& candidate);

  Plan& plan_;
  const Share share_;
  const runner::Device& device_;
  const TuningOptions& options_;
  Listener& listener_;
  const bool shares_cores_;
  std::optional<Referee> referee_;
  std::set<std::string> unanswered_;  ///< The hashes of the answers that an assert has stopped.
  int under_way_ = 0;
  std::atomic<double> best_us_ = 0;  ///< 0 while there is none.

  std::mutex mutex_;
  std::condition_variable delivered_;
  std::vector<Verdict> verdicts_;
  std::exception_ptr failure_;

  // Last: their tasks use the other members, and those of `runs_` wait for those of `builds_`.
  Team team_;
  TaskPool builds_;
  TaskPool runs_;
};

}  // namespace tw::tuner
