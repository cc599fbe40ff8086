#include "tuner/judge.h"

#include <chrono>

#include "compiler/ir/inliner.h"
#include "tuner/resources.h"
#include "tuner/scratch.h"

namespace tw::tuner {
namespace {

using Clock = std::chrono::steady_clock;
using results::Outcome;
using results::Status;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

}  // namespace

Judge::Judge(Plan& plan, const runner::Device& device, const TuningOptions& options, Listener& listener, TaskPool& pool)
    : plan_(plan),
      device_(device),
      options_(options),
      listener_(listener),
      pool_(pool),
      shares_cores_(options.timed && !device.info().target.is_cuda()) {}

Build Judge::start_build(const Candidate& candidate) {
  return pool_.submit([&device = device_, compiled = candidate.compiled] {
    const Clock::time_point start = Clock::now();
    return Built{.program = device.build(*compiled), .seconds = seconds_since(start)};
  });
}

Outcome Judge::check(const Candidate& candidate, const Build& build) {
  return judge(candidate, build, false, std::nullopt);
}

Outcome Judge::measure(const Candidate& candidate, const Build& build, std::optional<double> best_us) {
  return judge(candidate, build, true, best_us);
}

Outcome Judge::judge(const Candidate& candidate, const Build& build, bool timed, std::optional<double> best_us) {
  if (const auto report = require_referee(candidate)) {
    return {.status = Status::Crashed, .reason = kDeviceAssert, .message = *report};
  }
  if (shares_cores_) pool_.wait_until_idle();
  try {
    const Built& built = build.get();
    const std::set<std::string> scratch = scratch_of(candidate);
    const Clock::time_point start = Clock::now();
    Outcome outcome =
        timed ? referee_->measure(built.program, best_us, scratch) : referee_->check(built.program, scratch);
    outcome.cost = {.build_seconds = built.seconds, .run_seconds = seconds_since(start)};
    outcome.resources = resources_of(built.program, device_.info().target);
    return outcome;
  } catch (const runner::BuildFailure& failure) {
    return {.status = Status::CompileError,
            .reason = "toolchain",
            .message = failure.what(),
            .toolchain = device_.toolchain_identity()};
  }
}

/// Not `candidate.scratch`, as the answer may have come from another reference than the one that admitted it.
std::set<std::string> Judge::scratch_of(const Candidate& candidate) const {
  std::set<std::string> scratch = own_scratch(whole_program(candidate.compiled->traced.module), *plan_.reference);
  scratch.insert(plan_.data.scratch.begin(), plan_.data.scratch.end());
  return scratch;
}

/// Makes the answer with that config, or returns the report of the assert that keeps the interpreter from doing so.
std::optional<std::string> Judge::try_referee(const Reference& reference) {
  const Arguments& config = reference.config;
  listener_.on_stage("making the reference answer with " + (config.empty() ? "the defaults" : describe(config)));
  try {
    referee_.emplace(plan_, reference, device_, options_.device);
  } catch (const reference::AssertStop& stop) {
    unanswered_.insert(reference.answer);
    return report_of(stop.trap);
  }
  plan_.reference = reference;
  return std::nullopt;
}

/// Past a config that an assert stops, the space's are tried in order, and at last each candidate's own; what stops
/// that one is returned.
std::optional<std::string> Judge::require_referee(const Candidate& candidate) {
  if (!referee_ && unanswered_.empty() && try_referee(*plan_.reference)) {
    offer_references(plan_, device_.info().target, options_.device.interruption, [&](const Reference& other) {
      return other.params == plan_.reference->params && !unanswered_.contains(other.answer) && !try_referee(other);
    });
  }
  return referee_ ? std::nullopt : try_referee(make_reference(plan_, candidate.config, candidate.compiled->traced));
}

}  // namespace tw::tuner
