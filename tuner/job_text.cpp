#include "tuner/job_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/language/pass_configs.h"
#include "tuner/json.h"

namespace tw::tuner {
namespace {

namespace fs = std::filesystem;

/// JSON for people: the outer `levels` of lists and objects have a line for each item.
std::string laid_out(const Literal& value, int levels, const std::string& indent = "") {
  const auto* list = std::get_if<Literal::List>(&value.value);
  const auto* dict = std::get_if<Literal::Dict>(&value.value);
  if (!list && !dict) return to_json(value);
  const std::string deeper = indent + "  ";
  std::vector<std::string> items;
  for (size_t n = 0; n < (list ? list->size() : dict->size()); ++n) {
    items.push_back(list ? laid_out((*list)[n], levels - 1, deeper)
                         : to_json({(*dict)[n].first}) + ": " + laid_out((*dict)[n].second, levels - 1, deeper));
  }
  const std::string inside = levels <= 0 || items.empty()
                                 ? fmt::format("{}", fmt::join(items, ", "))
                                 : fmt::format("\n{}{}\n{}", deeper, fmt::join(items, ",\n" + deeper), indent);
  return list ? "[" + inside + "]" : "{" + inside + "}";
}

/// Relative, unless that would climb to the root.
std::string path_from(const fs::path& folder, const std::string& path) {
  const fs::path base = fs::weakly_canonical(fs::absolute(folder.empty() ? "." : folder));
  const fs::path file = fs::weakly_canonical(fs::absolute(path).parent_path()) / fs::path(path).filename();
  const bool shares_a_folder =
      std::mismatch(base.begin(), base.end(), file.begin(), file.end()).first != ++base.begin();
  return shares_a_folder ? file.lexically_relative(base) : file;
}

bool is_less(const Literal& a, const Literal& b) {
  const auto* left = std::get_if<int64_t>(&a.value);
  const auto* right = std::get_if<int64_t>(&b.value);
  return left && right && *left < *right;
}

std::vector<Axis> united_axes(const std::vector<Plan>& plans) {
  std::vector<Axis> axes;
  for (const Plan& plan : plans) {
    for (const Axis& axis : plan.settings.space) {
      const auto known = std::ranges::find(axes, axis.name, &Axis::name);
      if (known == axes.end()) {
        axes.push_back(axis);
        continue;
      }
      std::vector<Literal>& values = known->values;
      for (const Literal& value : axis.values) {
        if (std::ranges::count(values, value) > 0) continue;
        values.insert(std::ranges::find_if(values, [&](const Literal& other) { return is_less(value, other); }), value);
      }
    }
  }
  return axes;
}

Literal::List shared_rules(const std::vector<Plan>& plans) {
  Literal::List rules;
  for (const Rule& rule : plans.front().settings.where) {
    const auto is_same = [&](const Rule& other) { return other.expression.text() == rule.expression.text(); };
    const auto has_it = [&](const Plan& plan) { return std::ranges::any_of(plan.settings.where, is_same); };
    if (std::ranges::all_of(plans, has_it)) rules.push_back({rule.expression.text()});
  }
  return rules;
}

void add_search(Literal::Dict& root, const std::vector<Plan>& plans) {
  // A file may not both fix a name and search it.
  Literal::Dict space;
  std::vector<std::string> fixed;
  for (const Axis& axis : united_axes(plans)) {
    if (std::ranges::any_of(plans, [&](const Plan& plan) { return plan.problem.contains(axis.name); })) {
      fixed.push_back(axis.name);
    } else {
      space.push_back({axis.name, {axis.values}});
    }
  }
  Literal::List problems;
  for (const Plan& plan : plans) {
    Arguments problem = plan.problem;
    for (const std::string& name : fixed) {
      if (plan.start.contains(name)) problem.emplace(name, plan.start.at(name));
    }
    problems.push_back(to_literal(problem));
  }
  root.push_back({"problems", {problems}});
  root.push_back({"space", {space}});
  if (const Literal::List rules = shared_rules(plans); !rules.empty()) root.push_back({"where", {rules}});
}

void add_object(Literal::Dict& root, const std::string& key, const Arguments& members) {
  if (!members.empty()) root.emplace_back(key, to_literal(members));
}

void add_settings(Literal::Dict& root, const Plan& plan, Settings settings, const FileNamer& name_of) {
  // A space of that size would be tried whole if the user had written it.
  if (plan.derived && strategy_of(plan) == "model") settings.strategy = "model";
  Arguments budget;
  if (settings.budget.candidates) budget["candidates"] = {*settings.budget.candidates};
  if (settings.budget.seconds) budget["seconds"] = {*settings.budget.seconds};
  add_object(root, "budget", budget);
  if (settings.strategy) root.push_back({"strategy", {*settings.strategy}});
  if (settings.seed) root.push_back({"seed", {static_cast<int64_t>(*settings.seed)}});
  if (settings.cold) root.push_back({"cold", {*settings.cold}});
  add_object(root, "globals", settings.globals);
  Arguments pass_configs = settings.pass_configs;
  if (const auto dump = pass_configs.find(language::kDumpIrPath); dump != pass_configs.end()) {
    const auto* path = std::get_if<std::string>(&dump->second.value);
    if (path && !path->empty() && !language::starts_at_home(*path)) dump->second = {name_of(*path)};
  }
  add_object(root, "pass_configs", pass_configs);
  add_object(root, "answer_with", settings.answer_with);
  if (!settings.dynamic.empty()) root.emplace_back("dynamic", to_literal(settings.dynamic));
  if (const std::optional<Baseline>& baseline = settings.baseline) {
    root.emplace_back("baseline", to_literal(*baseline, baseline->kernel.empty() ? "" : name_of(baseline->kernel)));
  }
}

void add_data(Literal::Dict& root, const Plan& plan, const FileNamer& name_of) {
  Arguments inputs = plan.written_inputs;
  for (const auto& [name, path] : plan.data.inputs) inputs[name] = {name_of(path)};
  add_object(root, "inputs", inputs);
  Arguments expected;
  for (const auto& [name, path] : plan.data.expected) expected[name] = {name_of(path)};
  add_object(root, "expected", expected);
  root.insert(root.end(), plan.written_tolerances.begin(), plan.written_tolerances.end());
}

}  // namespace

Literal job_of(const Plan& plan, const FileNamer& name_of) {
  Literal::Dict root = {{"version", {int64_t{1}}},
                        {"kernel", {name_of(plan.kernel.path()) + ":" + plan.kernel.name()}}};
  add_search(root, {plan});
  Settings settings = plan.settings;
  settings.seed = settings.seed.value_or(0);
  settings.baseline.reset();
  std::erase_if(settings.pass_configs, [](const auto& entry) {
    const bool has_lines = entry.first == language::kDebugInfo && entry.second == Literal{std::string("source")};
    return language::only_inspects(entry.first) && !has_lines;
  });
  if (plan.reference) settings.answer_with = plan.reference->config;
  add_settings(root, plan, settings, name_of);
  add_data(root, plan, name_of);
  return {root};
}

std::string job_text(const Job& job, const std::vector<Plan>& plans, const Target& target, const fs::path& folder) {
  const language::Kernel& kernel = plans.front().kernel;
  const std::string function = job.kernel.substr(std::min(kernel.path().size(), job.kernel.size()));
  Literal::Dict root = {{"version", {int64_t{1}}}, {"kernel", {path_from(folder, kernel.path()) + function}}};
  add_search(root, plans);
  const auto name_of = [&](const std::string& path) { return path_from(folder, path); };
  add_settings(root, plans.front(), job.settings, name_of);
  add_data(root, plans.front(), name_of);
  const std::string note = plans.front().derived ? fmt::format("// The space was derived for {}.\n", target.name) : "";
  return note + laid_out({root}, 2) + "\n";
}

}  // namespace tw::tuner
