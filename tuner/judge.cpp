#include "tuner/judge.h"

#include <utility>

#include "compiler/ir/inliner.h"
#include "tuner/resources.h"
#include "tuner/scratch.h"

namespace tw::tuner {

using results::Outcome;
using results::Status;

Judge::Judge(Plan& plan, const Share& share, const TuningOptions& options, Listener& listener)
    : plan_(plan),
      share_(share),
      device_(share.device()),
      options_(options),
      listener_(listener),
      shares_cores_(options.timed && !device_.info().target.is_cuda()),
      team_(share.fleet, share.kind, share.stations),
      builds_(share.compilers()),
      runs_(share.stations) {}

Build Judge::start_build(const Candidate& candidate) {
  return builds_.submit([this, compiled = candidate.compiled] { return share_.fleet.build(share_.kind, *compiled); });
}

/// A GPU has its next candidate waiting. A CPU has none, so that it is not timed while its last trial is being stored.
bool Judge::has_room() const { return under_way_ < share_.stations * (device_.info().target.is_cuda() ? 2 : 1); }

void Judge::submit(uint64_t ticket, const Contender& contender, bool timed) {
  const std::optional<std::string> report = require_referee(contender.candidate);
  ++under_way_;
  if (report) {
    const std::lock_guard lock(mutex_);
    verdicts_.push_back({ticket, {.status = Status::Crashed, .reason = kDeviceAssert, .message = *report}});
    return;
  }
  if (shares_cores_) builds_.wait_until_idle();
  runs_.submit([this, ticket, timed, build = contender.build, scratch = scratch_of(contender.candidate)] {
    try {
      Outcome outcome = judge(build, scratch, timed);
      const std::lock_guard lock(mutex_);
      verdicts_.push_back({ticket, std::move(outcome)});
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
    delivered_.notify_one();
  });
}

std::vector<Judge::Verdict> Judge::collect(bool wait) {
  std::unique_lock lock(mutex_);
  if (wait && !is_idle()) delivered_.wait(lock, [&] { return failure_ || !verdicts_.empty(); });
  // What finished before a failure is not lost with it.
  if (failure_ && verdicts_.empty()) std::rethrow_exception(failure_);
  under_way_ -= static_cast<int>(verdicts_.size());
  return std::exchange(verdicts_, {});
}

Outcome Judge::judge(const Build& build, std::set<std::string> scratch, bool timed) {
  try {
    runner::Order order{.kind = timed ? runner::Order::Kind::Measure : runner::Order::Kind::Check,
                        .entrants = {{build.get(), std::move(scratch)}}};
    if (const double best_us = best_us_; best_us > 0) order.best_us = best_us;
    return run(order).at(0);
  } catch (const runner::BuildFailure& failure) {
    return {.status = Status::CompileError,
            .reason = "toolchain",
            .message = failure.what(),
            .toolchain = device_.toolchain_identity()};
  }
}

std::vector<Outcome> Judge::run(const runner::Order& order) {
  const Team::Report report = team_.run(referee_->problem(), order);
  std::vector<Outcome> outcomes;
  for (size_t index = 0; index < order.entrants.size(); ++index) {
    const runner::Program& program = order.entrants[index].program;
    Outcome& outcome = outcomes.emplace_back(referee_->to_record(report.outcomes.at(index), program));
    outcome.station = report.station;
    outcome.cost = {.build_seconds = program.binary.seconds, .run_seconds = report.seconds};
    outcome.resources = resources_of(program, device_.info().target);
  }
  return outcomes;
}

std::vector<Outcome> Judge::run_alone(runner::Order::Kind kind, const std::vector<const Contender*>& field) {
  team_.shrink(1);
  if (require_referee(field.at(0)->candidate)) return {};
  if (shares_cores_) builds_.wait_until_idle();
  runner::Order order{.kind = kind};
  for (const auto* contender : field) {
    const Candidate& candidate = contender->candidate;
    order.entrants.push_back({contender->build.get(), scratch_of(candidate), time_us(candidate.trial.outcome).value()});
  }
  return run(order);
}

std::vector<Outcome> Judge::round(const std::vector<const Contender*>& field) {
  return run_alone(runner::Order::Kind::Round, field);
}

std::optional<Outcome> Judge::count(const Contender& contender) {
  const std::vector<Outcome> outcomes = run_alone(runner::Order::Kind::Count, {&contender});
  return outcomes.empty() ? std::nullopt : std::optional(outcomes[0]);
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
