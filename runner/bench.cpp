#include "runner/bench.h"

#include <fmt/core.h>

#include <algorithm>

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
std::optional<std::string> find_other_tensor(const Program& program, const Problem& problem) {
  if (program.params.size() != problem.params.size()) {
    return fmt::format("this config has {} tensors, and the answer's has {}", program.params.size(),
                       problem.params.size());
  }
  for (size_t index = 0; index < program.params.size(); ++index) {
    const auto& [spec, role] = program.params[index];
    const auto& [known, known_role] = problem.params[index];
    if (spec.type != known.type || spec.shape != known.shape) {
      return fmt::format("{} is {} in this config, and {} in the answer's", spec.name, tensors::type_and_shape(spec),
                         tensors::type_and_shape(known));
    }
    if (role != tensors::Role::Input && known_role == tensors::Role::Input) {
      return fmt::format("this config writes {}, which the answer's only reads", spec.name);
    }
  }
  return std::nullopt;
}

}  // namespace

Bench::Bench(const Device& device, const Problem& problem, std::optional<double> timeout_seconds)
    : problem_(problem),
      timeout_seconds_(timeout_seconds.value_or(default_timeout(device, problem))),
      session_(device.start(*problem.memory)) {
  std::map<size_t, tensors::TensorView> answer;
  for (const check::AnswerTensor& output : problem.answer.outputs) answer[output.param] = output.values.view();
  session_->allow_sampling(answer);
}

Bench::~Bench() = default;

Outcome Bench::check(const Program& program) {
  if (const auto other = find_other_tensor(program, problem_)) return {.status = Status::Wrong, .message = *other};
  Outcome outcome = session_->run(program, timeout_seconds_);
  if (!outcome.ok()) return outcome;
  for (const check::AnswerTensor& expected : problem_.answer.outputs) {
    const std::optional<check::Mismatch> mismatch = check::compare(
        session_->results().view(expected.param), expected.values.view(), expected.tolerance_for(program.uses_tf32));
    if (mismatch) return {.status = Status::Wrong, .message = mismatch->message, .mismatch = mismatch};
  }
  return outcome;
}

Outcome Bench::measure(const Program& program, std::optional<double> best_us) {
  Outcome outcome = check(program);
  if (!outcome.ok()) return outcome;
  return collect_samples([this](int count) { return session_->time(count, timeout_seconds_); }, best_us);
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
