#include "tuner/cli/batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <filesystem>

#include "compiler/serial/ir_file.h"
#include "tuner/cli/console.h"
#include "tuner/cli/summary.h"
#include "tuner/problem_table.h"
#include "tuner/search.h"

namespace tw::tuner::cli {
namespace {

bool names_a_kernel(std::string operand) {
  for (char& letter : operand) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const std::string name = std::filesystem::path(operand).filename();
  return name.ends_with(".py") || name.find(".py:") != std::string::npos;
}

/// A pipe can be read only once, so it is taken for a job.
bool holds_ir(const std::string& operand) {
  std::error_code unreadable;
  return std::filesystem::is_regular_file(operand, unreadable) && serial::claims_to_be_ir(*read_source_file(operand));
}

TuningResult tune_and_show(const Plan& plan, const runner::Device& device, const TuningOptions& options) {
  const std::string strategy = choose_strategy(plan, options.timed);
  if (plan.derived) say(describe_derived(plan));
  say(fmt::format("{} {}: a space of {}, {}", options.timed ? "tuning" : "checking", describe_problem(plan),
                  plan.space.size(), is_guided(strategy) ? "searched with a model" : "in " + strategy + " order"));
  if (const auto warning = undescribed_warning(plan)) say(to_string(*warning));
  Progress progress(plan, is_guided(strategy));
  return tune(plan, device, options, progress);
}

}  // namespace

std::vector<Job> jobs_of(const Flags& flags, const Target& target) {
  const TableFlags table{flags.problems ? read_problem_file(*flags.problems) : nullptr, flags.settings.globals};
  std::vector<Job> jobs;
  jobs.reserve(flags.operands.size());
  for (const std::string& operand : flags.operands) {
    jobs.push_back(names_a_kernel(operand) || holds_ir(operand) ? with_table({.kernel = operand}, target, table)
                                                                : read_job(operand, target, table));
  }
  return jobs;
}

Job under_flags(Job job, const Flags& flags) {
  for (const auto& [name, input] : flags.inputs) set_input(name, input, job.data, job.data_forms);
  job.data_forms.written_inputs = merged(job.data_forms.written_inputs, flags.written_inputs);
  return with_flags(std::move(job), flags.fixed, flags.settings);
}

std::vector<Plan> plans_of(const std::vector<Job>& jobs, const Flags& flags, const runner::Device& device) {
  std::vector<Plan> plans;
  for (const Job& job : jobs) {
    std::ranges::move(make_plans(under_flags(job, flags), device, flags.device_options.interruption),
                      std::back_inserter(plans));
  }
  return plans;
}

Reply run_plans(const std::vector<Plan>& plans, const Flags& flags, const runner::Device& device,
                const TuningOptions& options, const std::function<bool(const TuningResult&)>& good) {
  // Later problems learn from earlier ones through the store, so there must be one.
  std::optional<results::Store> memory;
  TuningOptions shared = options;
  if (options.timed && !options.store) shared.store = &memory.emplace(results::Store::in_memory());

  Exit exit = Exit::Done;
  Literal::List results;
  for (const Plan& plan : plans) {
    const TuningResult result = tune_and_show(plan, device, shared);
    const std::string text = (results.empty() ? "" : "\n") + summary_text(plan, device.info(), result);
    std::FILE* stream = flags.json ? stderr : stdout;
    std::fwrite(text.data(), 1, text.size(), stream);
    std::fflush(stream);
    results.push_back(summary_json(plan, device.info(), result));
    if (!good(result)) exit = Exit::No;
    if (result.ending == Ending::Interrupted) {
      exit = Exit::Interrupted;
      break;
    }
  }
  return {.exit = exit, .json = {{"results", {std::move(results)}}}};
}

}  // namespace tw::tuner::cli
