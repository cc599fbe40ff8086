#include "tuner/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/ir/inliner.h"
#include "compiler/language/user_arguments.h"
#include "compiler/source/error.h"
#include "runner/tensors/dataflow.h"
#include "tuner/arguments.h"
#include "tuner/candidate.h"
#include "tuner/derived_space.h"
#include "tuner/identity.h"
#include "tuner/pass_configs.h"
#include "tuner/proposals.h"
#include "tuner/scratch.h"
#include "tuner/search.h"
#include "tuner/sizes.h"

namespace tw::tuner {
namespace {

// Planning only looks for one config that works, so it gives up far sooner than tuning does.
constexpr int kReferenceAttempts = 64;
constexpr int kSampledConfigs = 512;
constexpr int kErrorsThatConvince = 128;

/// The job's axes; else the kernel's own configs, or a derived space, or its defaults alone.
void choose_space(Plan& plan, const Target& target, runner::Interruption interruption) {
  Settings& settings = plan.settings;
  const Derive derive = settings.derive.value_or(Derive::Never);
  const std::vector<Arguments> own =
      settings.space.empty() ? own_configs(plan.kernel, target, plan.problem) : std::vector<Arguments>();
  if (settings.space.empty() && (own.empty() ? derive != Derive::Never : derive == Derive::Always)) {
    std::set<std::string> in_rules;
    for (const Rule& rule : settings.where) {
      for (const std::string& name : rule.expression.free_names()) in_rules.insert(name);
    }
    std::optional<DerivedSpace> derived = derive_space(plan.kernel, target, plan.arguments({}),
                                                       own.empty() ? Arguments() : own.front(), interruption, in_rules);
    plan.derived = derived && !derived->axes.empty();
    if (plan.derived) {
      plan.start = std::move(derived->start);
      settings.space = std::move(derived->axes);
      for (const std::string& rule : derived->rules) settings.where.push_back({{rule, "a derived rule"}, {}});
    }
  }
  plan.space = own.empty() || plan.derived ? Space::product(settings.space) : Space::list(own);
}

void require_known_rule_names(const Plan& plan) {
  std::vector<std::string> known = plan.space.names();
  for (const std::string& name : names_of(plan.problem)) known.push_back(name);
  for (const Rule& rule : plan.settings.where) {
    for (const std::string& name : rule.expression.free_names()) {
      if (std::ranges::count(known, name) > 0) continue;
      std::string hint = suggest(name, known);
      if (hint.empty()) hint = fmt::format("a rule sees the problem and the space: {}", fmt::join(known, ", "));
      throw Error(rule.place, fmt::format("unknown name '{}' in this rule", name), hint);
    }
  }
}

void require_dynamic_sizes(const Job& job, const Plan& plan, const Target& target) {
  if (job.settings.dynamic.empty()) return;
  Arguments fixed = plan.kernel.defaults(target);
  for (const std::string& name : plan.space.names()) fixed.erase(name);
  fixed = merged(std::move(fixed), plan.problem);
  std::erase_if(fixed, [](const auto& entry) {
    return !std::holds_alternative<int64_t>(entry.second.value) || entry.first.starts_with("compiler.");
  });
  for (const auto& [name, size] : job.settings.dynamic) {
    if (fixed.contains(name)) continue;
    const std::string nearest = suggest(name, names_of(fixed));
    throw Error(
        job.dynamic_places.contains(name) ? job.dynamic_places.at(name) : Span(),
        fmt::format("'{}' cannot be dynamic: it is no integer argument of the problem", name),
        nearest.empty() && !fixed.empty() ? fmt::format("those are: {}", fmt::join(names_of(fixed), ", ")) : nearest);
  }
}

Arguments without_defaults(Arguments config, const language::Kernel& kernel, const Target& target) {
  for (const language::Parameter& parameter : kernel.parameters(target)) {
    if (parameter.has_default) config.erase(parameter.name);
  }
  for (const std::string& knob : knob_names()) config.erase(knob);
  return config;
}

/// The values of a derived space's start that are not the kernel's or the compiler's defaults.
Arguments own_choices(const Plan& plan, const Target& target) {
  Arguments chosen = without_defaults(plan.start, plan.kernel, target);
  for (const auto& [name, value] : plan.kernel.defaults(target)) {
    if (plan.start.contains(name) && plan.start.at(name) != value) chosen[name] = plan.start.at(name);
  }
  return chosen;
}

std::optional<Reference> try_reference(const Plan& plan, const Target& target, const Arguments& config) {
  try {
    return make_reference(plan, config, trace(plan.kernel, plan.arguments(config), target));
  } catch (const std::exception&) {
    return std::nullopt;  // If the space holds this config, its trial will say what is wrong.
  }
}

std::optional<Reference> find_reference(const Plan& plan, const Target& target, runner::Interruption interruption) {
  if (Arguments chosen = plan.settings.answer_with; !chosen.empty()) {
    tuner::require_known_names(plan.kernel, target, names_of(chosen));
    for (const auto& [name, value] : plan.problem) chosen.erase(name);
    return make_reference(plan, chosen, trace(plan.kernel, plan.arguments(chosen), target));
  }
  std::optional<Arguments> first = plan.derived ? std::optional(own_choices(plan, target)) : std::nullopt;
  // Only the kernel's defaults stand above the rules.
  if (!first || (!first->empty() && broken_rules(plan, plan.start) > 0)) {
    first = Proposals(plan, "exhaustive", kRejectionsInPlanning).next();
    if (!first) return std::nullopt;
    if (!plan.derived) first = without_defaults(*first, plan.kernel, target);
  }
  std::optional<Reference> reference = try_reference(plan, target, *first);
  if (reference) return reference;
  offer_references(plan, target, interruption, [&](const Reference& offered) {
    reference = offered;
    return true;
  });
  return reference;
}

/// No trial will follow that could write the dumps that were asked for.
[[noreturn]] void throw_with_dumps(const Plan& plan, const runner::Device& device, const Candidate& failed) {
  const Candidate again = generate_candidate(plan, device, failed.config);
  std::rethrow_exception(again.error ? again.error : failed.error);
}

/// Tells a fault of the input from a fault of some configs: it throws if configs meet Errors and none gets through.
void require_some_code(const Plan& plan, const runner::Device& device, runner::Interruption interruption) {
  Proposals sample(plan, plan.space.size() <= kErrorsThatConvince ? "exhaustive" : "random", kRejectionsInPlanning);
  std::optional<Candidate> first_failed;
  int errors = 0;
  for (int tried = 0; tried < kSampledConfigs; ++tried) {
    interruption.throw_if_requested();
    const std::optional<Arguments> config = sample.next();
    if (!config) {
      if (first_failed && !sample.gave_up()) throw_with_dumps(plan, device, *first_failed);
      return;
    }
    Candidate candidate = generate_candidate(plan, device, *config, Dumps::Skipped);
    if (plan.reference) require_same_tensors(candidate, *plan.reference);
    if (candidate.compiled) return;
    if (!candidate.error) continue;
    if (!first_failed) first_failed = std::move(candidate);
    if (++errors == kErrorsThatConvince) throw_with_dumps(plan, device, *first_failed);
  }
}

/// The problem, with the sizes that it leaves to its input files.
Arguments with_file_sizes(const Job& job, const language::Kernel& kernel, const Target& target, Arguments problem) {
  if (job.data.inputs.empty()) return problem;
  Arguments known = problem;
  for (const Axis& axis : job.settings.space) known.try_emplace(axis.name, axis.values.front());
  known = one_config(kernel, target, known);
  for (const auto& [name, value] : with_sizes_from_files(kernel, target, known, job.data.inputs)) {
    if (!known.contains(name)) problem[name] = value;
  }
  return problem;
}

Plan plan_problem(const Job& job, const language::Kernel& kernel, const Arguments& given, const runner::Device& device,
                  runner::Interruption interruption) {
  const Target& target = device.info().target;
  tuner::require_known_names(kernel, target, names_of(given), job.argument_places);
  const Arguments problem = with_file_sizes(job, kernel, target, given);
  const runner::ProblemOptions data = data_for_problem(job.data, job.data_forms, problem);
  Plan plan{kernel, problem, Space(), job.settings, data, data_hash(data), std::nullopt};
  plan.written_inputs = job.data_forms.written_inputs;
  plan.written_tolerances = job.data_forms.written_tolerances;
  choose_space(plan, target, interruption);
  require_known_rule_names(plan);
  require_dynamic_sizes(job, plan, target);
  plan.reference = find_reference(plan, target, interruption);
  if (plan.reference) require_fit(data, job.data_forms, plan.reference->params);
  plan.data.scratch = find_scratch(plan, target, interruption);
  for (const std::string& name : plan.data.scratch) plan.reference->compared.erase(name);
  try {
    require_some_code(plan, device, interruption);
  } catch (const language::MissingArguments& missing) {
    if (plan.settings.derive.value_or(Derive::Never) == Derive::Never || missing.names().size() < 2) throw;
    throw Error(missing.span(), missing.cause(),
                missing.hint() + "; tile sizes, stages and threads may be left out, to be searched");
  }
  return plan;
}

}  // namespace

Arguments Plan::arguments(const Arguments& config) const {
  return with_pass_configs(merged(problem, config), settings.pass_configs);
}

std::vector<Plan> make_plans(const Job& job, const runner::Device& device, runner::Interruption interruption) {
  const Target& target = device.info().target;
  const language::Kernel kernel = open_kernel(job);
  std::vector<std::string> searched;
  for (const Axis& axis : job.settings.space) searched.push_back(axis.name);
  require_known_names(kernel, target, searched, job.argument_places);
  require_valid_pass_configs(job);

  std::vector<Plan> plans;
  for (const Arguments& problem : job.problems) {
    try {
      plans.push_back(plan_problem(job, kernel, problem, device, interruption));
    } catch (const Error& error) {
      if (job.rows.empty()) throw;
      const Place& row = *job.rows.at(plans.size());
      throw Error(error.span(), fmt::format("{}, for the problem at {}:{}", error.cause(), row.file->path, row.line),
                  error.hint());
    }
  }
  return plans;
}

void offer_references(const Plan& plan, const Target& target, runner::Interruption interruption,
                      const std::function<bool(const Reference&)>& accept) {
  Proposals in_order(plan, "exhaustive", kRejectionsInPlanning);
  for (int attempt = 0; attempt < kReferenceAttempts; ++attempt) {
    interruption.throw_if_requested();
    const std::optional<Arguments> config = in_order.next();
    if (!config) return;
    if (const auto reference = try_reference(plan, target, *config); reference && accept(*reference)) return;
  }
}

Reference make_reference(const Plan& plan, const Arguments& config, const language::TracedKernel& traced) {
  const ir::Function function = whole_program(traced.module);
  const runner::ProblemOptions& data = plan.data;
  Reference reference{config, answer_hash(traced.module, plan.data_hash), traced.source,
                      tensors::parameters_of(function)};
  for (const ir::Buffer& param : tensors::params_read_first(function)) reference.read_first.insert(param->name);
  for (const tensors::Parameter& param : reference.params) {
    const std::string& name = param.spec.name;
    const bool has_answer = data.expected.empty() ? !data.scratch.contains(name) : data.expected.contains(name);
    if (param.role != tensors::Role::Input && has_answer) reference.compared.insert(name);
  }
  for (const ir::Buffer& scratch : function.scratch) {
    reference.allocated.insert(scratch->name);
    if (data.expected.empty()) reference.compared.erase(scratch->name);
  }
  for (const ir::Buffer& param : tensors::index_params(function)) {
    if (!data.inputs.contains(param->name) && !data.described.contains(param->name))
      reference.undescribed.push_back(param);
  }
  return reference;
}

std::string describe_derived(const Plan& plan) {
  std::vector<std::string> axes;
  for (const Axis& axis : plan.settings.space) {
    std::vector<std::string> values;
    for (const Literal& value : axis.values) values.push_back(python::repr(value));
    axes.push_back(fmt::format("{}={}", axis.name, fmt::join(values, ",")));
  }
  return fmt::format("derived {} (tune plan -o saves this as a job; --space none derives nothing)",
                     fmt::join(axes, " "));
}

std::optional<Warning> undescribed_warning(const Plan& plan) {
  if (!plan.reference || plan.reference->undescribed.empty()) return std::nullopt;
  const std::vector<ir::Buffer>& params = plan.reference->undescribed;
  std::string names;
  for (const ir::Buffer& param : params) names += fmt::format("{}'{}'", names.empty() ? "" : ", ", param->name);
  return Warning{
      params[0]->span,
      fmt::format(
          "no description is given for {}, whose values decide an index, a loop's bound or a branch; random ones "
          "can make the kernel skip its work",
          names),
      fmt::format(R"(give the job "inputs": {{"{0}": {{"range": [LOW, HIGH]}}}}, )"
                  R"(or use --input '{0}={{"range": [LOW, HIGH]}}'; )"
                  R"(other keys are "sorted", "ends", "permutation", "constant", "values" and "file")",
                  params[0]->name)};
}

std::string strategy_of(const Plan& plan) { return choose_strategy(plan, true); }

}  // namespace tw::tuner
