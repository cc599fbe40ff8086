#include "tuner/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/compile/compile.h"
#include "compiler/source/error.h"
#include "tuner/json.h"
#include "tuner/space.h"

namespace tw::tuner {

void require_known_names(const language::Kernel& kernel, const Target& target, const std::vector<std::string>& names,
                         const std::map<std::string, Span>& places) {
  std::vector<std::string> known;
  for (const language::Parameter& parameter : kernel.parameters(target)) known.push_back(parameter.name);
  for (const std::string& knob : knob_names()) known.push_back(knob);
  for (const std::string& name : names) {
    if (name == kPassConfigs || std::ranges::count(known, name) > 0) continue;
    std::string hint = suggest(name, known);
    if (hint.empty()) hint = fmt::format("it takes {}", fmt::join(known, ", "));
    const auto place = places.find(name);
    throw Error(place == places.end() ? Span() : place->second,
                fmt::format("unknown argument '{}' for {}:{}", name, kernel.path(), kernel.name()), hint);
  }
}

std::vector<std::string> names_of(const Arguments& arguments) {
  std::vector<std::string> names;
  for (const auto& [name, value] : arguments) names.push_back(name);
  return names;
}

Arguments with_pass_configs(Arguments arguments, const Arguments& pass_configs) {
  if (pass_configs.empty()) return arguments;
  Literal& carried = arguments[kPassConfigs];
  // What is no dict stays, for the compiler to refuse.
  if (carried != Literal() && !std::holds_alternative<Literal::Dict>(carried.value)) return arguments;
  Arguments own;
  if (const auto* dict = std::get_if<Literal::Dict>(&carried.value)) own.insert(dict->begin(), dict->end());
  carried = to_literal(merged(std::move(own), pass_configs));
  return arguments;
}

Arguments as_only_config(Arguments arguments) {
  const auto carried = arguments.find(kPassConfigs);
  const auto* own = carried == arguments.end() ? nullptr : std::get_if<Literal::Dict>(&carried->second.value);
  if (own && Arguments(own->begin(), own->end()).contains(language::kAllowSpills)) return arguments;
  return with_pass_configs(std::move(arguments), {{language::kAllowSpills, {true}}});
}

std::vector<Arguments> own_configs(const language::Kernel& kernel, const Target& target, const Arguments& fixed) {
  Arguments call = fixed;
  for (const std::string& knob : knob_names()) call.erase(knob);
  std::vector<Arguments> configs = kernel.autotune_configs(call, target);
  for (Arguments& config : configs) {
    for (auto& [name, value] : config) {
      if (const auto pin = fixed.find(name); pin != fixed.end()) value = pin->second;
    }
  }
  return configs;
}

Arguments one_config(const language::Kernel& kernel, const Target& target, Arguments fixed) {
  require_known_names(kernel, target, names_of(fixed));
  std::vector<language::Parameter> missing = kernel.parameters(target);
  std::erase_if(missing,
                [&](const auto& parameter) { return parameter.has_default || fixed.contains(parameter.name); });
  if (missing.empty()) return fixed;

  const std::vector<Arguments> configs = own_configs(kernel, target, fixed);
  if (configs.empty()) return fixed;
  for (const language::Parameter& parameter : missing) {
    if (const auto value = configs[0].find(parameter.name); value != configs[0].end()) fixed.insert(*value);
  }
  return fixed;
}

}  // namespace tw::tuner
