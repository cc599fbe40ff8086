#pragma once

#include <future>
#include <optional>
#include <set>
#include <string>

#include "tuner/candidate.h"
#include "tuner/referee.h"
#include "tuner/task_pool.h"
#include "tuner/tuning.h"

namespace tw::tuner {

/// A candidate's program, and how long the toolchain took over it.
struct Built {
  runner::Program program;
  double seconds = 0;
};

/// It throws what `Device::build` does.
using Build = std::shared_future<Built>;

/// Builds, checks and times the candidates of one problem. It makes the answer when it is first needed, so a run that
/// reuses every trial makes none; that may change the plan's reference.
class Judge {
 public:
  Judge(Plan& plan, const runner::Device& device, const TuningOptions& options, Listener& listener, TaskPool& pool);

  /// Whether a compiler would disturb the timing.
  bool shares_cores() const { return shares_cores_; }

  Build start_build(const Candidate& candidate);

  // The outcomes have no key. Both throw Error and Interrupted.
  results::Outcome check(const Candidate& candidate, const Build& build);
  results::Outcome measure(const Candidate& candidate, const Build& build, std::optional<double> best_us);

 private:
  results::Outcome judge(const Candidate& candidate, const Build& build, bool timed, std::optional<double> best_us);
  std::set<std::string> scratch_of(const Candidate& candidate) const;
  std::optional<std::string> try_referee(const Reference& reference);
  std::optional<std::string> require_referee(const Candidate& candidate);

  Plan& plan_;
  const runner::Device& device_;
  const TuningOptions& options_;
  Listener& listener_;
  TaskPool& pool_;
  const bool shares_cores_;
  std::optional<Referee> referee_;
  std::set<std::string> unanswered_;  ///< The hashes of the answers that an assert has stopped.
};

}  // namespace tw::tuner
