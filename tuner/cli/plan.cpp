#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "compiler/source/error.h"
#include "tuner/cli/batch.h"
#include "tuner/cli/console.h"
#include "tuner/cli/offline.h"
#include "tuner/cli/store_access.h"
#include "tuner/cli/summary.h"
#include "tuner/csv.h"
#include "tuner/forecast.h"
#include "tuner/job_text.h"
#include "tuner/json.h"
#include "tuner/offline_device.h"
#include "tuner/proposals.h"
#include "tuner/search.h"

namespace tw::tuner::cli {
namespace {

Literal count_json(double count) { return {static_cast<int64_t>(std::llround(count))}; }

std::string count_text(double count, bool exact) {
  if (exact) return fmt::format("{:.0f}", count);
  const double unit = std::pow(10, std::max(std::floor(std::log10(std::max(count, 1.0))) - 1, 0.0));
  return count < 1e7 ? fmt::format("about {:.0f}", std::round(count / unit) * unit)
                     : fmt::format("about {:.1e}", count);
}

std::string duration_text(double seconds) {
  if (seconds < 10) return fmt::format("{:.1f} s", seconds);
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 7200) return fmt::format("{:.0f} minutes", seconds / 60);
  return seconds < 172'800 ? fmt::format("{:.0f} hours", seconds / 3600) : fmt::format("{:.3g} days", seconds / 86'400);
}

bool is_exact(const Cause& cause, const Census& census) {
  return cause.status == "rule" ? census.rules_exact : census.exact;
}

std::string causes_text(const Census& census, bool lists_configs) {
  std::string text;
  for (const Cause& cause : census.causes) {
    const bool is_rule = cause.status == "rule";
    text +=
        fmt::format("  {} {}\n", count_text(cause.count, is_exact(cause, census)),
                    is_rule ? "break the rule " + cause.reason : fmt::format("{} ({})", cause.status, cause.reason));
    for (const Rejection& rejection : cause.seen) {
      text += fmt::format("      {}{}\n", lists_configs ? "" : "such as ", describe_config(rejection.config));
      if (!is_rule) text += fmt::format("        {}\n", rejection.message.substr(0, rejection.message.find('\n')));
      if (!lists_configs) break;
    }
  }
  return text;
}

std::string forecast_text(const Plan& plan, const Census& census, const Forecast& time) {
  std::string text =
      fmt::format("Estimated time, at {} a trial {}: {} to time them all", duration_text(time.seconds_a_trial),
                  time.from_store ? "as in the store" : "by a rule of thumb", duration_text(time.exhaustive_seconds));
  if (time.trials < census.programs) text += fmt::format(", and {} within the budget", duration_text(time.seconds));
  return text + (is_guided(strategy_of(plan)) ? ". The model stops once it expects no gain.\n" : ".\n");
}

std::string plan_text(const Plan& plan, const Target& target, const Census& census, const Forecast& time,
                      bool lists_configs) {
  std::string text = fmt::format("{}, for {}: a {}space of {}\n", describe_problem(plan), target.name,
                                 plan.derived ? "derived " : "", plan.space.size());
  text += fmt::format("  {} legal, which give {} distinct programs\n", count_text(census.legal, census.exact),
                      count_text(census.programs, census.exact));
  text += causes_text(census, lists_configs);
  if (!census.exact) {
    text +=
        fmt::format("Counts with \"about\" are estimates from a sample, in which {} configs were compiled to source.\n",
                    census.compiled);
  }
  return census.legal > 0 ? text + forecast_text(plan, census, time) : text;
}

Literal causes_json(const Census& census) {
  Literal::List causes;
  for (const Cause& cause : census.causes) {
    Literal::List configs;
    for (const Rejection& rejection : cause.seen) {
      configs.push_back({Literal::Dict{{"config", to_literal(rejection.config)}, {"message", {rejection.message}}}});
    }
    causes.push_back({Literal::Dict{{"status", {cause.status}},
                                    {"reason", {cause.reason}},
                                    {"count", count_json(cause.count)},
                                    {"exact", {is_exact(cause, census)}},
                                    {"configs", {std::move(configs)}}}});
  }
  return {std::move(causes)};
}

Literal tensors_json(const Plan& plan) {
  Literal::List list;
  for (const auto& [spec, role] : plan.reference ? plan.reference->params : std::vector<tensors::Parameter>()) {
    Literal::List shape;
    for (const int64_t extent : spec.shape) shape.push_back({extent});
    const bool is_scratch = plan.reference->allocated.contains(spec.name) || plan.data.scratch.contains(spec.name);
    const std::string use =
        is_scratch ? "scratch" : std::array{"input", "output", "updated"}.at(static_cast<size_t>(role));
    list.push_back(
        {Literal::Dict{{"name", {spec.name}}, {"dtype", {to_string(spec.type)}}, {"shape", {shape}}, {"role", {use}}}});
  }
  return {list};
}

Literal plan_json(const Plan& plan, const Target& target, const Census& census, const Forecast& time) {
  Literal::Dict space;
  for (const Axis& axis : plan.settings.space) space.push_back({axis.name, {axis.values}});
  Literal::List rules;
  for (const Rule& rule : plan.settings.where) rules.push_back({rule.expression.text()});
  return {Literal::Dict{{"kernel", {plan.kernel.name()}},
                        {"problem", to_literal(plan.problem)},
                        {"target", {target.name}},
                        {"tensors", tensors_json(plan)},
                        {"derived", {plan.derived}},
                        {"space", {std::move(space)}},
                        {"where", {std::move(rules)}},
                        {"strategy", {strategy_of(plan)}},
                        {"configs", {static_cast<int64_t>(plan.space.size())}},
                        {"legal", count_json(census.legal)},
                        {"programs", count_json(census.programs)},
                        {"exact", {census.exact}},
                        {"compiled", {census.compiled}},
                        {"rejections", causes_json(census)},
                        {"estimate",
                         {Literal::Dict{{"seconds", {time.seconds}},
                                        {"trials", count_json(time.trials)},
                                        {"exhaustive_seconds", {time.exhaustive_seconds}},
                                        {"from_store", {time.from_store}}}}}}};
}

void save_job(const Flags& flags, const Job& job, const std::vector<Plan>& plans, const Target& target) {
  const std::filesystem::path file = *flags.output_file;
  for (const std::string& source : {flags.operands.front(), plans.front().kernel.path(), flags.problems.value_or("")}) {
    if (std::error_code missing; std::filesystem::equivalent(file, source, missing)) {
      throw Error({}, fmt::format("-o would overwrite {}, which is being planned", source), "name another file");
    }
  }
  if (file.extension() == ".py")
    throw Error({}, fmt::format("-o writes a job, and {} is a name for a kernel", file.string()), "name a .json file");
  if (lower_case(file.extension()) == ".csv")
    throw Error({}, fmt::format("-o writes a job, and {} is a name for a table", file.string()), "name a .json file");
  const std::string text = job_text(job, plans, target, file.parent_path());
  if (text.size() > kMaxJobBytes)
    throw Error({}, "the job would pass its limit of 1 MiB", "plan fewer problems at once");
  write_file(file, text);
  say(fmt::format("wrote {}", file.string()));
}

}  // namespace

Reply run_plan(const Flags& flags) {
  if (flags.output_file && flags.operands.size() > 1) throw Error({}, "-o takes the plan of one job or kernel");
  const auto device = flags.target ? make_offline_device(target_of(flags)) : open_and_announce(flags);
  const Target& target = device->info().target;
  const std::optional<results::Store> store =
      flags.target ? std::nullopt : results::Store::open_existing(flags.store, store_options(flags));
  const runner::Interruption interruption = flags.device_options.interruption;

  Reply reply;
  Literal::List results;
  for (const Job& written : jobs_of(flags, target)) {
    const Job job = under_flags(written, flags);
    const std::vector<Plan> plans = make_plans(job, *device, interruption);
    if (flags.output_file) save_job(flags, job, plans, target);
    for (const Plan& plan : plans) {
      const Census census = take_census(plan, *device, {flags.jobs, flags.sample, interruption});
      const Forecast time = forecast(plan, census, device->info(), flags.jobs, store ? &*store : nullptr);
      reply.text += (results.empty() ? "" : "\n") + plan_text(plan, target, census, time, flags.list);
      results.push_back(plan_json(plan, target, census, time));
      if (census.legal > 0) continue;
      if (const auto rare = census.rules_exact || census.compiled > 0
                                ? std::nullopt
                                : Proposals(plan, "model", kRejectionsInPlanning).next()) {
        reply.text +=
            fmt::format("The rules allow too few for the sample to meet one, such as {}.\n", describe_config(*rare));
      } else {
        reply.exit = Exit::No;
      }
    }
    if (!flags.output_file && std::ranges::any_of(plans, &Plan::derived)) {
      reply.text += "\nAs a job file, which -o saves:\n" + job_text(job, plans, target, {});
    }
  }
  reply.json = {{"results", {std::move(results)}}};
  return reply;
}

}  // namespace tw::tuner::cli
