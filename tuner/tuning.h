#pragma once

#include <optional>
#include <string>

#include "results/store.h"
#include "tuner/plan.h"
#include "tuner/scoreboard.h"
#include "tuner/surroundings.h"

namespace tw::tuner {

struct Share;

/// The stored trials that guide a search without being its results.
struct PriorCount {
  int64_t tasks = 0;  ///< Problems, devices or versions of the kernel.
  int64_t trials = 0;
};

/// Hears how a run is going, on the thread that started it.
class Listener {
 public:
  virtual ~Listener() = default;

  /// Something slow that is not a trial begins, such as "making the reference answer".
  virtual void on_stage(const std::string& stage) = 0;
  virtual void on_warning(const std::string& warning) { on_stage(warning); }
  /// Before the first trial, if there are any.
  virtual void on_priors(const PriorCount& /*priors*/) {}
  /// A config's code was generated or refused, whether or not the store will spare it a run.
  virtual void on_generated(const Arguments& /*config*/, const Findings& /*findings*/) {}
  /// `board` already counts this trial.
  virtual void on_trial(const Arguments& config, const results::Outcome& outcome, bool reused,
                        const Scoreboard& board) = 0;
};

struct TuningOptions {
  bool timed = true;                ///< Else candidates are only checked.
  int jobs = 1;                     ///< Compilers at once.
  results::Store* store = nullptr;  ///< If null, nothing is reused or kept.
  runner::DeviceOptions device;     ///< As the device was opened. Its interruption ends the run early.
  bool counters = false;            ///< Whether the finalists are profiled.
  /// Tells this build of the compiler from every other. If it is given, stored trials need no code generated.
  std::string build;
};

enum class Ending {
  Complete,    ///< Every config that satisfies the rules was tried.
  Candidates,  ///< The budget's.
  Seconds,     ///< The budget's.
  Rejected,    ///< The rules rejected too many configs in a row.
  Pruned,      ///< Too many configs in a row were pruned.
  Interrupted,
  Converged,  ///< More trials were unlikely to find a faster config.
  Failed,     ///< With an Error, so `tune` never returns it.
};

struct TuningResult {
  Scoreboard board;
  Ending ending = Ending::Complete;
  Arguments reference_config;
  /// Set if that many configs, most of them, agree with each other and not with a self-made answer.
  std::optional<int64_t> dissenters;
  std::vector<Standing> ranking;  ///< The winner first; empty if there is none.
  std::set<std::string> scratch;  ///< The outputs that were not compared, as configs change their shapes.
  std::string strategy;
  PriorCount priors;
  Surroundings surroundings;                ///< Of the times that this run took.
  std::map<std::string, int64_t> stations;  ///< How many programs each ran in this run.
};

/// Compiles, checks and times the plan's configs within its budget, and commits each trial as it finishes.
/// Throws Error if the answer cannot be made or the machine is at fault, and StoreError.
TuningResult tune(Plan plan, const runner::Device& device, const TuningOptions& options, Listener& listener);

/// The same on some of a fleet's stations, with the fleet's compilers in place of `options.jobs`. Throws NodeLost too.
TuningResult tune(Plan plan, const Share& share, const TuningOptions& options, Listener& listener);

}  // namespace tw::tuner
