#include "tuner/referee.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tuner/agreement.h"

namespace tw::tuner {
namespace {

results::Status stored_status(runner::Status status) {
  switch (status) {
    case runner::Status::Ok: return results::Status::Ok;
    case runner::Status::Wrong: return results::Status::Wrong;
    case runner::Status::Crashed: return results::Status::Crashed;
    case runner::Status::Timeout: return results::Status::Timeout;
  }
  throw std::logic_error("unknown status");
}

}  // namespace

Referee::Referee(const Plan& plan, const Reference& reference, const runner::Device& device,
                 const runner::DeviceOptions& options)
    : device_(device),
      problem_(std::make_shared<runner::Problem>(runner::prepare_problem(plan.kernel, plan.arguments(reference.config),
                                                                         device.info().target, plan.data, options))),
      answer_{.key = reference.answer,
              .basis = std::string(check::to_string(problem_->answer.basis)),
              .warnings = fmt::format("{}", fmt::join(problem_->answer.warnings, "\n")),
              .flops = problem_->flops.value_or(0)} {}

runner::Bench& Referee::bench() { return bench_ ? *bench_ : bench_.emplace(device_, *problem_); }

results::Outcome Referee::check(const runner::Program& program, const std::set<std::string>& scratch) {
  return to_record(bench().check(program, scratch), program);
}

results::Outcome Referee::measure(const runner::Program& program, std::optional<double> best_us,
                                  const std::set<std::string>& scratch) {
  return to_record(bench().measure(program, best_us, scratch), program);
}

results::Outcome Referee::to_record(const runner::Outcome& outcome, const runner::Program& program) const {
  results::Outcome record{.status = stored_status(outcome.status),
                          .reason = outcome.reason,
                          .message = outcome.message,
                          .answer = answer_,
                          .toolchain = device_.toolchain_identity(),
                          .timing = device_.info().timing_method};
  if (!outcome.samples_us.empty()) record.rounds_us = {outcome.samples_us};
  if (!outcome.conditions.empty()) record.conditions = {outcome.conditions};
  record.counters = outcome.counters;
  if (outcome.status == runner::Status::Wrong) record.reason = "stray write";
  if (outcome.failed_assert) record.reason = kDeviceAssert;
  if (outcome.ok() && outcome.skipped_blocks > 0) {
    record.reason = results::kSampled;
    record.message = fmt::format("{} of {} blocks", outcome.blocks - outcome.skipped_blocks, outcome.blocks);
  }
  if (!outcome.mismatch) return record;

  record.reason = mismatch_reason(outcome.mismatch->tensor);
  for (const check::AnswerTensor& output : problem_->answer.outputs) {
    if (output.values.spec().name != outcome.mismatch->tensor) continue;
    record.mismatch = encode_mismatch(*outcome.mismatch, output.tolerance_for(program.uses_tf32));
  }
  return record;
}

}  // namespace tw::tuner
