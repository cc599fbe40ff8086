#include "runner/bench.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/source/error.h"
#include "runner/sampling.h"
#include "runner/session.h"

namespace tw::runner {
namespace {

/// Ten seconds, and the time that a poor candidate would take over the problem's operations and bytes.
double default_timeout(const Device& device, const Problem& problem) {
  double flops_per_second = 1e9;
  if (device.info().target.is_cuda()) flops_per_second = 1e11;
  if (device.info().timing_method.empty()) flops_per_second = 1e8;  // It interprets.
  double seconds = 10 + static_cast<double>(problem.flops.value_or(0)) / flops_per_second;
  for (const tensors::Parameter& param : problem.params) seconds += static_cast<double>(param.spec.bytes()) / 1e8;
  return seconds;
}

/// A config may change the kernel's own tensors, and then has neither inputs nor an answer here.
std::optional<std::string> find_other_tensor(const Program& program, const Problem& problem,
                                             const std::set<std::string>& scratch) {
  const auto needed = [&](const std::vector<tensors::Parameter>& params) {
    size_t count = params.size();
    while (count > 0 && scratch.contains(params[count - 1].spec.name)) --count;
    return count;
  };
  if (needed(program.params) != needed(problem.params)) {
    return fmt::format("this config has {} tensors, and the answer's has {}", program.params.size(),
                       problem.params.size());
  }
  for (size_t index = 0; index < needed(program.params); ++index) {
    const auto& [spec, role] = program.params[index];
    const auto& [known, known_role] = problem.params[index];
    if (scratch.contains(known.name)) continue;
    if (spec.type != known.type || spec.shape != known.shape) {
      return fmt::format("{} is {} in this config, and {} in the answer's", spec.name, tensors::type_and_shape(spec),
                         tensors::type_and_shape(known));
    }
    if (role != tensors::Role::Input && known_role == tensors::Role::Input) {
      return fmt::format("this config writes {}, which the answer's only reads", spec.name);
    }
  }
  const auto is_scratch = [&](const check::AnswerTensor& output) {
    return scratch.contains(output.values.spec().name);
  };
  if (!problem.answer.outputs.empty() && std::ranges::all_of(problem.answer.outputs, is_scratch)) {
    return "this config has no output to compare with the answer";
  }
  return std::nullopt;
}

}  // namespace

Bench::Bench(const Device& device, const Problem& problem, std::optional<double> timeout_seconds)
    : device_(device),
      problem_(problem),
      timeout_seconds_(timeout_seconds.value_or(default_timeout(device, problem))),
      session_(device.start(*problem.memory)) {}

Bench::~Bench() = default;

void Bench::use_tensors(const std::vector<tensors::Parameter>& params) {
  if (session_ && params == (own_tensors_ ? own_tensors_->params() : problem_.params)) return;
  session_.reset();  // First, so that a GPU never holds two sets of tensors.
  own_tensors_ = nullptr;
  if (params != problem_.params) own_tensors_ = std::make_unique<SharedTensors>(params);
  for (size_t param = 0; own_tensors_ && param < params.size(); ++param) {
    if (param < problem_.params.size() && params[param].spec == problem_.params[param].spec) {
      tensors::copy_contents(problem_.initial[param], own_tensors_->view(param));
    } else {
      fill_scratch(own_tensors_->view(param), params[param].role, problem_.options);
    }
  }
  session_ = device_.start(own_tensors_ ? *own_tensors_ : *problem_.memory);
}

std::vector<tensors::Parameter> Bench::tensors_of(const Program& program, const std::set<std::string>& scratch) const {
  std::vector<tensors::Parameter> params = program.params;
  for (size_t param = 0; param < params.size(); ++param) {
    if (!scratch.contains(params[param].spec.name)) params[param] = problem_.params[param];
  }
  return params;
}

Outcome Bench::run(const Program& program, const std::set<std::string>& scratch) {
  std::map<size_t, tensors::TensorView> answer;
  for (const check::AnswerTensor& output : problem_.answer.outputs) {
    if (!scratch.contains(output.values.spec().name)) answer[output.param] = output.values.view();
  }
  const std::vector<tensors::Parameter> params = tensors_of(program, scratch);
  std::vector<size_t> written_scratch;
  for (size_t param = 0; param < params.size(); ++param) {
    if (scratch.contains(params[param].spec.name) && params[param].role != tensors::Role::Input) {
      written_scratch.push_back(param);
    }
  }
  try {
    use_tensors(params);
    session_->allow_sampling(answer);
    session_->allow_sampling_of_scratch(written_scratch);
    return session_->run(program, timeout_seconds_);
  } catch (const Error& error) {
    if (params == problem_.params) throw;
    // One config's scratch may be too large for a machine that suits the others.
    return {.status = Status::Crashed, .message = "with this config's scratch tensors, " + error.cause()};
  }
}

Outcome Bench::check(const Program& program, const std::set<std::string>& scratch) {
  if (const auto other = find_other_tensor(program, problem_, scratch))
    return {.status = Status::Wrong, .message = *other};
  return compared(run(program, scratch), program, scratch);
}

/// Timed runs follow one another, so a finalist must not depend on being the first. That is tested once.
Outcome Bench::check_twice(const Entrant& entrant) {
  Outcome first = check(entrant.program, entrant.scratch);
  if (!first.ok() || sound_twice_.contains(entrant.program.binary.image)) return first;
  std::optional<Outcome> second = session_->run_again(timeout_seconds_);
  if (second) second = compared(*second, entrant.program, entrant.scratch);
  if (second && !second->ok()) {
    second->message = "in a second run: " + second->message;
    return *second;
  }
  sound_twice_.insert(entrant.program.binary.image);
  return first;
}

Outcome Bench::compared(const Outcome& outcome, const Program& program, const std::set<std::string>& scratch) const {
  if (!outcome.ok()) return outcome;
  for (const check::AnswerTensor& expected : problem_.answer.outputs) {
    if (scratch.contains(expected.values.spec().name)) continue;
    const std::optional<check::Mismatch> mismatch = check::compare(
        session_->results().view(expected.param), expected.values.view(), expected.tolerance_for(program.uses_tf32));
    if (mismatch) return {.status = Status::Wrong, .message = mismatch->message, .mismatch = mismatch};
  }
  return outcome;
}

Outcome Bench::measure(const Program& program, std::optional<double> best_us, const std::set<std::string>& scratch) {
  Outcome outcome = check(program, scratch);
  if (!outcome.ok()) return outcome;
  // The control is built before the samples and timed after them, so that it meets the clocks that they met.
  const bool with_control = control_.is_due() && session_->has_control();
  outcome = collect_samples([this](int count) { return session_->time(count, timeout_seconds_); }, best_us);
  if (with_control && outcome.ok()) control_.update(*session_, timeout_seconds_);
  control_.stamp(outcome);
  return outcome;
}

std::vector<Outcome> Bench::round(const std::vector<Entrant>& entrants) {
  constexpr double kShareUs = 16e3;  // What each entrant gets of a round.
  constexpr int kMostTurns = 8;
  session_.reset();

  // Other tensors take another worker, so entrants that differ in theirs get one turn each.
  const bool alike = std::ranges::all_of(entrants, [&](const Entrant& entrant) {
    return tensors_of(entrant.program, entrant.scratch) == tensors_of(entrants[0].program, entrants[0].scratch);
  });
  std::vector<Tally> tallies;
  double slowest_us = 1;
  for (const Entrant& entrant : entrants) {
    Tally& tally = tallies.emplace_back();
    tally.add(check_twice(entrant));
    slowest_us = std::max(slowest_us, entrant.expected_us);
    if (tally.ok()) session_->has_control();  // Builds it before the clocks rise.
    if (alike && tallies.size() < entrants.size()) continue;
    take_turn(entrant, kShareUs, tally);  // Lets the clocks rise.
    if (tally.ok() && (alike || entrant.expected_us < kShareUs)) {
      tally = {};
      if (!alike) take_turn(entrant, kShareUs, tally);
    }
  }
  const int turns = alike ? static_cast<int>(std::clamp<double>(4 * kShareUs / slowest_us, 1, kMostTurns)) : 0;
  for (int turn = 0; turn < turns; ++turn) {
    for (size_t place = 0; place < entrants.size(); ++place) {
      const size_t index = turn % 2 == 0 ? place : entrants.size() - 1 - place;
      take_turn(entrants[index], kShareUs / turns, tallies[index]);
    }
  }

  if (session_ && std::ranges::any_of(tallies, &Tally::ok)) control_.update(*session_, timeout_seconds_);
  std::vector<Outcome> outcomes;
  for (const Tally& tally : tallies) control_.stamp(outcomes.emplace_back(tally.outcome()));
  return outcomes;
}

/// Adds a batch or a failure to a tally that is Ok.
void Bench::take_turn(const Entrant& entrant, double turn_us, Tally& tally) {
  constexpr double kMostSamples = 12;
  constexpr double kLongRunUs = 50e3;
  constexpr size_t kMostRetakes = 4;  // Of slowed batches, in all of an entrant's turns.
  if (!tally.ok()) return;
  Outcome batch = session_->load(entrant.program, timeout_seconds_);
  // The first run pays for the loading, which is lost in a long one.
  if (batch.ok() && entrant.expected_us < kLongRunUs) batch = session_->time(1, timeout_seconds_);
  if (!batch.ok()) return tally.add(batch);
  const double count = std::clamp(turn_us / std::max(entrant.expected_us + batch.untimed_us, 1.0), 1.0, kMostSamples);
  do {
    batch = session_->time(static_cast<int>(count), timeout_seconds_);
    tally.add(batch);
  } while (is_slowed(batch) && tally.slowed().conditions.size() <= kMostRetakes);
}

Outcome Bench::count(const Program& program, const std::set<std::string>& scratch) {
  Outcome outcome = check(program, scratch);
  if (!outcome.ok()) return outcome;
  return session_->count(program, timeout_seconds_);
}

Outcome run_once(const Device& device, const Program& program, const std::vector<tensors::TensorView>& tensors,
                 double timeout_seconds) {
  const auto fits = [](const tensors::Parameter& param, const tensors::TensorView& tensor) {
    return param.spec.type == tensor.spec.type && param.spec.shape == tensor.spec.shape;
  };
  if (!std::ranges::equal(program.params, tensors, fits)) throw std::logic_error("these are not the program's tensors");

  const SharedTensors initial(program.params);
  for (size_t param = 0; param < tensors.size(); ++param) tensors::copy_contents(tensors[param], initial.view(param));
  const std::unique_ptr<Session> session = device.start(initial);
  Outcome outcome = session->run(program, timeout_seconds);
  for (size_t param = 0; outcome.ok() && param < tensors.size(); ++param) {
    if (program.params[param].role == tensors::Role::Input) continue;
    tensors::copy_contents(session->results().view(param), tensors[param]);
  }
  return outcome;
}

}  // namespace tw::runner
