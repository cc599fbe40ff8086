#include "tuner/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/source/error.h"
#include "tuner/json_fields.h"
#include "tuner/pass_configs.h"
#include "tuner/problem_table.h"
#include "tuner/strategy.h"

namespace tw::tuner {
namespace {

using fields::boolean;
using fields::find;
using fields::integer;
using fields::members;
using fields::number;
using fields::path_from_job;
using fields::require_known_keys;
using fields::text;
using fields::wrong_type;
using Kind = JsonNode::Kind;

constexpr int64_t kVersion = 1;

Arguments arguments(const std::vector<JsonNode>& items) {
  Arguments values;
  for (const JsonNode& item : items) values[item.key] = to_literal(item);
  return values;
}

Arguments read_pass_configs(const JsonNode& node) {
  Arguments configs;
  for (const JsonNode& item : members(node)) {
    require_valid_pass_config(item.key, configs[item.key] = to_literal(item), item.key_span, item.span);
    if (item.key == language::kDumpIrPath && !language::starts_at_home(text(item, item.key))) {
      configs[item.key] = {path_from_job(item)};
    }
  }
  return configs;
}

bool names_a_table(const JsonNode& problems) { return std::holds_alternative<std::string>(problems.scalar.value); }

/// None for a table, which takes the kernel to read.
std::vector<Arguments> read_problems(const JsonNode& node) {
  if (names_a_table(node)) return {};
  if (node.kind != Kind::List || node.items.empty()) {
    throw wrong_type(node, "'problems' must be a list of one or more objects",
                     R"(such as [{"M": 1024, "N": 512}], or a CSV file's name)");
  }
  std::vector<Arguments> problems;
  problems.reserve(node.items.size());
  for (const JsonNode& problem : node.items) problems.push_back(arguments(members(problem, "a problem")));
  return problems;
}

std::vector<Axis> read_space(const JsonNode& node) {
  if (std::holds_alternative<std::string>(node.scalar.value)) {
    throw wrong_type(node, R"('space' must be an object or "auto")",
                     R"(write {"NAME": [VALUES]}, "auto" to derive a space, or {} to derive none)");
  }
  std::vector<Axis> axes;
  for (const JsonNode& axis : members(node)) {
    if (axis.kind != Kind::List || axis.items.empty()) {
      throw wrong_type(axis, fmt::format("'{}' in the space must be a list of one or more values", axis.key));
    }
    axes.push_back({axis.key, std::get<Literal::List>(to_literal(axis).value)});
  }
  return axes;
}

std::vector<Rule> read_rules(const JsonNode& node) {
  if (node.kind != Kind::List) throw wrong_type(node, "'where' must be a list of strings");
  std::vector<Rule> rules;
  for (const JsonNode& rule : node.items) {
    const Span inside_quotes = make_span(rule.span->file, rule.span->line, rule.span->column + 1);
    rules.push_back({python::Expression(text(rule, "a rule"), "where", inside_quotes), inside_quotes});
  }
  return rules;
}

Budget read_budget(const JsonNode& node) {
  require_known_keys(node, "'budget'", {"candidates", "seconds"});
  Budget budget;
  if (const auto* candidates = find(node, "candidates")) budget.candidates = integer(*candidates, 1);
  if (const auto* seconds = find(node, "seconds")) budget.seconds = number(*seconds, false);
  return budget;
}

/// Reads the keys that a target may override. Each one that is there replaces what `job` had.
void read_section(const JsonNode& section, Job& job) {
  if (const auto* node = find(section, "problems")) job.problems = read_problems(*node);
  if (const auto* node = find(section, "space")) {
    const bool is_auto = node->scalar == Literal{"auto"};
    job.settings.space = is_auto ? std::vector<Axis>() : read_space(*node);
    job.settings.derive = is_auto ? Derive::Always : Derive::Never;
  }
  if (const auto* node = find(section, "where")) job.settings.where = read_rules(*node);
  if (const auto* node = find(section, "budget")) job.settings.budget = read_budget(*node);
  if (const auto* node = find(section, "baseline")) job.settings.baseline = read_baseline(*node);
  if (const auto* node = find(section, "answer_with")) job.settings.answer_with = arguments(members(*node));
  if (const auto* node = find(section, "dynamic")) job.settings.dynamic = read_dynamic(*node);
  read_data(section, job.data, job.data_forms);
}

/// The capability that a key of `targets` names; 0 for "cpu" and "cuda".
int capability_of(const JsonNode& section) {
  if (section.key == "cpu" || section.key == "cuda") return 0;
  try {
    return parse_target(section.key).capability;
  } catch (const Error& error) {
    const std::string nearest = section.key.starts_with("sm_") ? "" : suggest(section.key, {"cpu", "cuda"});
    throw Error(section.key_span, error.cause(), nearest.empty() ? "use cpu, cuda or a chip such as sm_90" : nearest);
  }
}

/// The sections that hold for `target`, the most general first. The others are checked and left out.
std::vector<const JsonNode*> sections_for(const JsonNode& root, const Target& target) {
  std::vector<const JsonNode*> sections = {&root};
  const JsonNode* targets = find(root, "targets");
  if (targets == nullptr) return sections;
  if (const auto* kind = find(*targets, target.is_cuda() ? "cuda" : "cpu")) sections.push_back(kind);
  for (const JsonNode& section : members(*targets)) {
    const int capability = capability_of(section);
    require_known_keys(section, "'" + section.key + "'",
                       {"problems", "space", "where", "budget", "inputs", "expected", "rtol", "atol", "baseline",
                        "answer_with", "dynamic"});
    Job checked;
    read_section(section, checked);
    if (target.is_cuda() && capability == target.capability) sections.push_back(&section);
  }
  return sections;
}

/// The value that holds for a key; null if no section has it.
const JsonNode* last_of(const std::vector<const JsonNode*>& sections, std::string_view key) {
  const JsonNode* last = nullptr;
  for (const JsonNode* section : sections) {
    if (const auto* node = find(*section, key)) last = node;
  }
  return last;
}

Error searched_and_fixed(const Span& place, const std::string& name) {
  return {place, fmt::format("'{}' is both in the space and in a problem", name),
          "an argument is either searched or fixed"};
}

std::map<std::string, Span> argument_places(const JsonNode* problems, const JsonNode* space) {
  const JsonNode none;
  std::map<std::string, Span> places;
  for (const JsonNode& problem : (problems ? *problems : none).items) {
    for (const JsonNode& item : problem.items) places.emplace(item.key, item.key_span);
  }
  for (const JsonNode& axis : (space ? *space : none).items) {
    if (!places.emplace(axis.key, axis.key_span).second) throw searched_and_fixed(axis.key_span, axis.key);
  }
  return places;
}

std::shared_ptr<const SourceFile> read_named_table(const JsonNode& problems) {
  try {
    return read_problem_file(path_from_job(problems));
  } catch (const Error& error) {
    throw Error(problems.span, error.cause(), error.hint());
  }
}

std::string read_strategy(const JsonNode& node) {
  std::string name = text(node, "'strategy'");
  require_strategy(name, node.span);
  return name;
}

JsonNode read_root(const std::string& path) {
  const auto file = read_source_file(path);
  if (file->text.size() > kMaxJobBytes) throw Error({}, fmt::format("{} is larger than a job's limit of 1 MiB", path));
  JsonNode root = parse_json(file);
  // The version comes first: a later one may have keys that this one does not know.
  if (const auto* version = find(root, "version"); version != nullptr && integer(*version, 1) > kVersion) {
    throw Error(version->span, fmt::format("this job is for a newer Tilewright: this one reads version {}", kVersion));
  }
  require_known_keys(
      root, "the job",
      {"version", "kernel", "problems", "space", "where", "budget", "targets", "strategy", "seed", "cold", "globals",
       "pass_configs", "inputs", "expected", "rtol", "atol", "baseline", "answer_with", "dynamic"});
  return root;
}

}  // namespace

Job read_job(const std::string& path, const Target& target) { return read_job(path, target, {}); }

Job read_job(const std::string& path, const Target& target, const TableFlags& flags) {
  const JsonNode root = read_root(path);
  const JsonNode* kernel = find(root, "kernel");
  if (kernel == nullptr) throw Error(root.span, "the job has no 'kernel'", R"(add "kernel": "FILE.py:FUNCTION")");

  Job job{.kernel = path_from_job(*kernel), .kernel_place = kernel->span};
  const auto sections = sections_for(root, target);
  for (const JsonNode* section : sections) read_section(*section, job);
  const JsonNode* problems = flags.table ? nullptr : last_of(sections, "problems");
  job.argument_places = argument_places(problems, last_of(sections, "space"));
  if (const auto* dynamic = last_of(sections, "dynamic")) {
    for (const JsonNode& size : dynamic->items) job.dynamic_places[size.key] = size.key_span;
  }
  if (const auto* node = find(root, "strategy")) job.settings.strategy = read_strategy(*node);
  if (const auto* node = find(root, "seed")) job.settings.seed = integer(*node, 0);
  if (const auto* node = find(root, "cold")) job.settings.cold = boolean(*node);
  if (const auto* node = find(root, "globals")) job.settings.globals = arguments(members(*node));
  if (const auto* node = find(root, "pass_configs")) job.settings.pass_configs = read_pass_configs(*node);
  const auto table = problems && names_a_table(*problems) ? read_named_table(*problems) : flags.table;
  return with_table(std::move(job), target, {table, flags.globals});
}

Job with_table(Job job, const Target& target, const TableFlags& flags) {
  if (!flags.table) return job;
  const language::Kernel kernel = open_kernel({.kernel = job.kernel,
                                               .settings = {.globals = merged(job.settings.globals, flags.globals)},
                                               .kernel_place = job.kernel_place});
  ProblemTable table = parse_problem_table(flags.table, kernel, target);
  for (const auto& [name, place] : table.places) {
    if (std::ranges::count(job.settings.space, name, &Axis::name) > 0) throw searched_and_fixed(place, name);
    job.argument_places[name] = place;
  }
  job.problems = std::move(table.problems);
  job.rows = std::move(table.rows);
  return job;
}

language::Kernel open_kernel(const Job& job) {
  try {
    return language::Kernel(job.kernel, job.settings.globals);
  } catch (const Error& error) {
    if (error.span()) throw;
    throw Error(job.kernel_place, error.cause(), error.hint());
  }
}

Job with_flags(Job job, const Arguments& fixed, const Settings& flags) {
  Settings& settings = job.settings;
  if (flags.derive && flags.derive != Derive::UnlessAutotuned) settings.space.clear();
  if (flags.derive && (flags.derive != Derive::UnlessAutotuned || !settings.derive)) settings.derive = flags.derive;
  for (Axis& axis : settings.space) {
    if (const auto pin = fixed.find(axis.name); pin != fixed.end()) axis.values = {pin->second};
  }
  for (const Axis& axis : flags.space) {
    if (fixed.contains(axis.name)) {
      throw Error({}, fmt::format("'{}' is given to both --set and --space", axis.name),
                  "an argument is either searched or fixed");
    }
    const auto same = std::ranges::find(settings.space, axis.name, &Axis::name);
    (same == settings.space.end() ? settings.space.emplace_back() : *same) = axis;
    for (Arguments& problem : job.problems) problem.erase(axis.name);
  }
  const std::vector<Arguments> problems = std::exchange(job.problems, {});
  const std::vector<Span> rows = std::exchange(job.rows, {});
  std::set<std::string> seen;
  for (size_t index = 0; index < problems.size(); ++index) {
    Arguments problem = merged(problems[index], fixed);
    if (!seen.insert(describe(problem)).second) continue;
    job.problems.push_back(std::move(problem));
    if (index < rows.size()) job.rows.push_back(rows[index]);
  }

  settings.where.insert(settings.where.end(), flags.where.begin(), flags.where.end());
  if (flags.budget.candidates) settings.budget.candidates = flags.budget.candidates;
  if (flags.budget.seconds) settings.budget.seconds = flags.budget.seconds;
  if (flags.strategy) settings.strategy = flags.strategy;
  if (flags.seed) settings.seed = flags.seed;
  if (flags.cold) settings.cold = flags.cold;
  if (flags.baseline) settings.baseline = flags.baseline;
  settings.answer_with = merged(std::move(settings.answer_with), flags.answer_with);
  for (const auto& [name, size] : flags.dynamic) settings.dynamic[name] = size;
  settings.globals = merged(std::move(settings.globals), flags.globals);
  settings.pass_configs = merged(std::move(settings.pass_configs), flags.pass_configs);
  return job;
}

}  // namespace tw::tuner
