#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runner/control_watch.h"
#include "runner/device.h"
#include "runner/outcome.h"
#include "runner/problem.h"
#include "runner/tally.h"

namespace tw::runner {

/// A program in a round.
struct Entrant {
  Program program;
  std::set<std::string> scratch;  ///< As for `Bench::check`.
  double expected_us = 0;         ///< Decides how many samples make a turn.
};

/// Checks and times the candidates of one problem on one device, one at a time. They run in a worker process, which
/// is kept between candidates and replaced after a crash or a hang. The device and the problem must outlive it.
///
/// `check` and `measure` throw Interrupted, and Error if the machine is at fault (no memory, no worker, no CUPTI).
class Bench {
 public:
  /// One run of a candidate may take `timeout_seconds`. The default is 10 s, and more for a problem of many operations.
  Bench(const Device& device, const Problem& problem, std::optional<double> timeout_seconds = {});
  ~Bench();

  /// Runs the program once and compares every output with the answer, but for the tensors named in `scratch`. It may
  /// have those in shapes of its own, and more or fewer of them at the end, which takes a copy of the inputs and
  /// another worker.
  Outcome check(const Program& program, const std::set<std::string>& scratch = {});

  /// Checks the program and, if it is right, times it. A clear loser to `best_us` gets only a few samples.
  /// A CPU's times mean little unless the caller keeps its other threads idle meanwhile.
  Outcome measure(const Program& program, std::optional<double> best_us = {},
                  const std::set<std::string>& scratch = {});

  /// Starts a fresh worker, checks each entrant, and times those that are right in short turns, so that all meet the
  /// same disturbances.
  std::vector<Outcome> round(const std::vector<Entrant>& entrants);

  /// Checks the program and, if it is right, reads the hardware's counters for one run. Where there are none to be had,
  /// the outcome is Ok all the same, and its message says why and what would allow them.
  Outcome count(const Program& program, const std::set<std::string>& scratch = {});

 private:
  std::vector<tensors::Parameter> tensors_of(const Program& program, const std::set<std::string>& scratch) const;
  Outcome check_twice(const Entrant& entrant);
  Outcome compared(const Outcome& outcome, const Program& program, const std::set<std::string>& scratch) const;
  void take_turn(const Entrant& entrant, double turn_us, Tally& tally);
  Outcome run(const Program& program, const std::set<std::string>& scratch);
  void use_tensors(const std::vector<tensors::Parameter>& params);

  const Device& device_;
  const Problem& problem_;
  double timeout_seconds_;
  std::unique_ptr<SharedTensors> own_tensors_;  ///< Those of `session_`, where they are not the problem's.
  std::unique_ptr<Session> session_;
  ControlWatch control_;
  std::set<std::string> sound_twice_;  ///< Binaries.
};

/// Runs a program once, in a worker, on `tensors`: its params in order, with their first contents (see
/// tensors::fill_initial). If the outcome is Ok they hold the results. It is Wrong only if the program wrote where it
/// must not. Throws as Bench does.
Outcome run_once(const Device& device, const Program& program, const std::vector<tensors::TensorView>& tensors,
                 double timeout_seconds = 1800);

}  // namespace tw::runner
