#include "tuner/cli/batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <filesystem>
#include <map>
#include <mutex>

#include "compiler/serial/ir_file.h"
#include "tuner/cli/console.h"
#include "tuner/cli/summary.h"
#include "tuner/problem_table.h"
#include "tuner/schedule.h"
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

TuningResult tune_and_show(const Plan& plan, const Share& share, const TuningOptions& options,
                           const std::string& label) {
  const std::string strategy = choose_strategy(plan, options.timed);
  if (plan.derived) say(label + describe_derived(plan));
  say(fmt::format("{}{} {}: a space of {}, {}", label, options.timed ? "tuning" : "checking", describe_problem(plan),
                  plan.space.size(), is_guided(strategy) ? "searched with a model" : "in " + strategy + " order"));
  if (const auto warning = undescribed_warning(plan)) say(to_string(*warning));
  Progress progress(plan, is_guided(strategy), label);
  return tune(plan, share, options, progress);
}

/// What has come of a job's plans, which may end on many threads and in any order.
class Tally {
 public:
  explicit Tally(const Flags& flags) : stream_(flags.json ? stderr : stdout) {}

  void add(size_t number, const std::string& text, Literal json, Exit exit) {
    const std::lock_guard lock(mutex_);
    const std::string spaced = (results_.empty() ? "" : "\n") + text;
    std::fwrite(spaced.data(), 1, spaced.size(), stream_);
    std::fflush(stream_);
    results_[number] = std::move(json);
    exit_ = std::max(exit_, exit);
  }

  void add_error(size_t number, const Plan& plan, const runner::DeviceInfo& device, const std::string& message) {
    say(message);
    Literal json = summary_json(plan, device, {.ending = Ending::Failed});
    std::get<Literal::Dict>(json.value).push_back({"error", {message}});
    add(number, fmt::format("{}\non {}\n\nNo result, because of an error.\n", describe_problem(plan), describe(device)),
        std::move(json), Exit::BadInput);
    const std::lock_guard lock(mutex_);
    if (first_error_.empty()) first_error_ = message;
  }

  Reply reply() && {
    Literal::List results;
    for (auto& [number, result] : results_) results.push_back(std::move(result));
    Reply whole{.exit = exit_, .json = {{"results", {std::move(results)}}}};
    if (!first_error_.empty()) whole.json.push_back({"error", {first_error_}});
    return whole;
  }

 private:
  std::FILE* stream_;
  std::mutex mutex_;
  std::map<size_t, Literal> results_;
  Exit exit_ = Exit::Done;
  std::string first_error_;
};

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

void require_times(const runner::DeviceInfo& device, std::string_view command) {
  if (!device.timing_method.empty()) return;
  throw Error({}, fmt::format("the device '{}' yields no times, so it cannot {}", device.name, command),
              "use it with tune check or tune exec");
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

Reply run_plans(const std::vector<std::vector<Plan>>& plans_by_kind, const Flags& flags, Fleet& fleet,
                const TuningOptions& options, const std::function<bool(const TuningResult&)>& good) {
  // Later problems learn from earlier ones through the store, so there must be one.
  std::optional<results::Store> memory;
  TuningOptions shared = options;
  if (options.timed && !options.store) shared.store = &memory.emplace(results::Store::in_memory());

  std::vector<const Plan*> plans;
  std::vector<Demand> demands;
  for (size_t kind = 0; kind < fleet.kinds(); ++kind) {
    for (const Plan& plan : plans_by_kind.at(kind)) {
      plans.push_back(&plan);
      demands.push_back({kind, useful_stations(plan, options.timed)});
    }
  }
  const bool side_by_side = plans.size() > 1 && (fleet.kinds() > 1 || fleet.stations(0) > 1);

  Tally tally(flags);
  schedule(fleet, demands, [&](size_t number, const Share& share) {
    const Plan& plan = *plans[number];
    const runner::DeviceInfo& device = share.device().info();
    const std::string label = side_by_side ? fmt::format("#{} ", number + 1) : "";
    try {
      const TuningResult result = tune_and_show(plan, share, shared, label);
      const Exit exit = result.ending == Ending::Interrupted ? Exit::Interrupted : good(result) ? Exit::Done : Exit::No;
      tally.add(number, summary_text(plan, device, result), summary_json(plan, device, result), exit);
      return exit != Exit::Interrupted;
    } catch (const Error& error) {
      if (plans.size() == 1) throw;
      tally.add_error(number, plan, device, error.what());
      return true;
    }
  });
  return std::move(tally).reply();
}

Reply run_plans(const std::vector<Plan>& plans, const Flags& flags, const runner::Device& device,
                const TuningOptions& options, const std::function<bool(const TuningResult&)>& good) {
  Fleet fleet(device, options.jobs, options.device.interruption);
  return run_plans({plans}, flags, fleet, options, good);
}

}  // namespace tw::tuner::cli
