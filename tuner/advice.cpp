#include "tuner/advice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "runner/launch/formula.h"
#include "tuner/identity.h"
#include "tuner/json.h"
#include "tuner/work_formula.h"
#include "tuner/workload.h"

namespace tw::tuner {
namespace {

constexpr size_t kMostOptions = 10;
constexpr size_t kConfigsConsidered = 40;

bool mentions_size(const std::string& formula, const std::string& size) {
  return (" " + formula + " ").find(" " + size + " ") != std::string::npos;
}

/// As "M 1 >=" and "M 31 + 32 // 1 >=" are, which tracing gives for every extent. No lookup is for a size below 1.
bool is_plainly_true(const std::string& condition) {
  std::vector<std::string> words;
  std::istringstream stream(condition);
  for (std::string word; stream >> word;) words.push_back(word);
  if (words.size() < 3 || !(condition.ends_with(" 1 >=") || condition.ends_with(" 0 >"))) return condition == "1";
  SizeValues least;
  for (size_t at = 0; at + 2 < words.size(); ++at) {
    const std::string& word = words[at];
    const auto is_number = [](const std::string& text) {
      return std::isdigit(static_cast<unsigned char>(text[0])) != 0;
    };
    if (std::isalpha(static_cast<unsigned char>(word[0])) != 0 || word[0] == '_') {
      least[word] = 1;
    } else if (!is_number(word) && word != "+" && word != "*" && !(word == "//" && is_number(words[at - 1]))) {
      return false;  // It may shrink as a size grows.
    }
  }
  return value_at(condition, least).value_or(0) != 0;
}

language::Watching watching(const SizeValues& values, bool at_run_time) {
  language::Watching watched{.at_run_time = at_run_time};
  for (const auto& [name, value] : values) watched.sizes.push_back({name, 1, kLargestDynamicSize});
  return watched;
}

}  // namespace

std::optional<int64_t> value_at(const std::string& formula, const SizeValues& values) {
  std::vector<std::string> names;
  std::vector<int64_t> numbers;
  for (const auto& [name, value] : values) {
    names.push_back(name);
    numbers.push_back(value);
  }
  const auto parsed = launch::Formula::parse(formula, names);
  return parsed ? (*parsed)(numbers.data()) : std::nullopt;
}

std::string all_of(const std::vector<std::string>& conditions) {
  std::string formula;
  for (const std::string& condition : std::set(conditions.begin(), conditions.end())) {
    if (!is_plainly_true(condition)) formula += formula.empty() ? condition : " " + condition + " &";
  }
  return formula.empty() ? "1" : formula;
}

Advisor::Advisor(const Plan& plan, const Target& target, const Arguments& config)
    : plan_(plan), target_(target), defaults_(plan.kernel.defaults(target)) {
  for (const std::string& name : plan.space.names()) defaults_.erase(name);
  for (const auto& [name, value] : config) defaults_.erase(name);
  for (const auto& [name, value] : merged(merged(defaults_, plan.settings.globals), plan.problem)) {
    const auto* number = std::get_if<int64_t>(&value.value);
    if (number != nullptr && !name.starts_with("compiler.")) sizes_[name] = *number;
  }
  traced_ = trace(plan.kernel, arguments(config, sizes_), target, watching(sizes_, false));
  std::string shapes;
  for (const auto& [tensor, shape] : traced_.shapes) shapes += fmt::format(" {}", fmt::join(shape, " "));
  std::erase_if(sizes_, [&](const auto& size) {
    return !mentions_size(shapes, size.first) && !plan.settings.dynamic.contains(size.first);
  });
  traced_ = trace(plan.kernel, arguments(config, sizes_), target, watching(sizes_, false));
}

Arguments Advisor::arguments(const Arguments& config, const SizeValues& values) const {
  Arguments all = plan_.arguments(config);
  for (const auto& [name, value] : values) {
    if (plan_.problem.contains(name) || defaults_.contains(name)) all[name] = {value};
  }
  return all;
}

/// A size that tiles follow may take them past a GPU's shared memory or registers.
bool Advisor::grows_on_chip(const Arguments& config, const std::string& size) const {
  const auto bytes_at = [&](int64_t value) {
    SizeValues values = sizes_;
    values[size] = value;
    double bytes = 0;
    for (const LaunchWorkload& launch :
         workload_of(trace(plan_.kernel, arguments(config, values), target_).module, target_)) {
      bytes += launch.sum(Measure::SharedBytes) + launch.sum(Measure::FragmentBytes);
    }
    return bytes;
  };
  try {
    return bytes_at(2 * sizes_.at(size)) > bytes_at(sizes_.at(size));
  } catch (const Error&) {
    return true;
  }
}

deploy::Option Advisor::option(const TimedConfig& timed) const {
  deploy::Option option{to_json(to_literal(timed.config)), timed.time_us};
  const Arguments own = arguments(timed.config, sizes_);
  language::TracedKernel traced;
  try {
    traced = trace(plan_.kernel, own, target_, watching(sizes_, true));
    option.work = work_formula(traced.module, target_);
  } catch (const std::exception&) {  // The kernel needs some size as a constant.
    traced = trace(plan_.kernel, own, target_, watching(sizes_, false));
  }
  std::vector<std::string> conditions;
  std::string taken;
  for (const python::Decision& decision : traced.decisions) {
    if (decision.is_required) conditions.push_back(decision.formula);
    if (!decision.is_required) taken += " " + decision.formula;
  }
  std::set<std::string> names;
  for (const auto& [size, value] : sizes_) {
    names.insert(size);
    if (!mentions_size(option.work, size)) option.work += " " + size + " *";
    if (target_.is_cuda() && mentions_size(taken, size) && grows_on_chip(timed.config, size)) {
      conditions.push_back(fmt::format("{} {} <=", size, value));
    }
  }
  const Arguments seen_by_rules = merged(plan_.problem, timed.config);
  for (const Rule& rule : plan_.settings.where) {
    try {
      if (!rule.expression.holds(seen_by_rules)) continue;  // The config won under other rules.
      std::ranges::move(rule.expression.conditions(seen_by_rules, names), std::back_inserter(conditions));
    } catch (const Error&) {  // Or in another space.
    }
  }
  option.condition = all_of(conditions);
  option.us_per_work =
      timed.time_us / static_cast<double>(std::max<int64_t>(value_at(option.work, sizes_).value_or(1), 1));
  return option;
}

deploy::Advice Advisor::advise(const std::vector<TimedConfig>& ranking) const {
  deploy::Advice advice{.defaults = to_json(to_literal(defaults_))};
  for (const auto& [name, value] : sizes_) advice.sizes.push_back(name);
  std::set<std::pair<std::string, std::string>> seen;
  double slowest_us = 0;
  for (size_t rank = 0; rank < std::min(ranking.size(), kConfigsConsidered) && seen.size() < kMostOptions; ++rank) {
    try {
      deploy::Option next = option(ranking[rank]);
      // Only the finalists were timed side by side. One that ranks after them and seems faster met a faster clock.
      slowest_us = std::max(slowest_us, next.time_us);
      if (next.time_us > 0) next.us_per_work *= slowest_us / next.time_us;
      if (seen.emplace(next.condition, next.work).second) advice.options.push_back(std::move(next));
    } catch (const Error&) {
      if (rank == 0) throw;
    }
  }
  return advice;
}

void record_advice(results::Store& store, const results::Problem& problem, const Plan& plan,
                   const runner::DeviceInfo& device, const std::string& code, const std::vector<TimedConfig>& ranking) {
  std::vector<std::string> parts = {tilewright_version()};
  for (const auto& file : plan.kernel.files()) parts.push_back(file->text);
  for (const Rule& rule : plan.settings.where) parts.push_back(rule.expression.text());
  for (const auto& [name, range] : plan.settings.dynamic) parts.push_back(name);
  for (const auto& [config, time_us] : ranking) parts.push_back(fmt::format("{} {}", describe(config), time_us));
  results::Advice advice{code, device.timing_method, hash_of(parts)};
  for (const results::Advice& stored : store.advice(problem)) {
    if (std::tie(stored.code, stored.timing, stored.basis) == std::tie(advice.code, advice.timing, advice.basis))
      return;
  }
  try {
    advice.text = to_text(Advisor(plan, device.target, ranking.front().config).advise(ranking));
  } catch (const Error&) {
    return;  // Watching sizes takes more steps, and may pass a limit. The winner still serves its own problem.
  }
  store.record_advice(problem, advice);
}

}  // namespace tw::tuner
