#pragma once

#include <optional>

#include "results/records.h"
#include "runner/bench.h"
#include "tuner/plan.h"

namespace tw::tuner {

/// The reason that a referee gives for a failed assert.
inline constexpr const char* kDeviceAssert = "device assert";

/// The reason that a referee gives for a mismatch in that output.
inline std::string mismatch_reason(const std::string& output) { return "output " + output; }

/// Holds a problem's tensors and answer, runs programs against them, and words what happened for the store.
class Referee {
 public:
  /// Makes the answer, which may take seconds. Throws Error and Interrupted, as do the methods.
  Referee(const Plan& plan, const Reference& reference, const runner::Device& device,
          const runner::DeviceOptions& options);

  // The outcomes have no key. `scratch` is as for runner::Bench.
  results::Outcome check(const runner::Program& program, const std::set<std::string>& scratch = {});
  results::Outcome measure(const runner::Program& program, std::optional<double> best_us,
                           const std::set<std::string>& scratch = {});

  /// For running programs elsewhere, on any device of this kind. Both may be called from many threads.
  const std::shared_ptr<const runner::Problem>& problem() const { return problem_; }
  results::Outcome to_record(const runner::Outcome& outcome, const runner::Program& program) const;

 private:
  runner::Bench& bench();

  const runner::Device& device_;
  std::shared_ptr<const runner::Problem> problem_;
  std::optional<runner::Bench> bench_;
  results::Answer answer_;
};

}  // namespace tw::tuner
