#include "tuner/pass_configs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "compiler/source/error.h"
#include "tuner/arguments.h"
#include "tuner/identity.h"

namespace tw::tuner {

void require_valid_pass_config(const std::string& key, const Literal& value, const Span& key_place,
                               const Span& value_place) {
  language::require_registered_pass_config(key, key_place);
  language::require_pass_config_type(key, value, value_place);
}

void require_valid_pass_configs(const Arguments& fixed, const Span& place) {
  const auto carried = fixed.find(kPassConfigs);
  if (carried == fixed.end() || carried->second == Literal()) return;
  const Literal& configs = carried->second;
  const auto* entries = std::get_if<Literal::Dict>(&configs.value);
  if (entries == nullptr) throw Error(place, fmt::format("'{}' must be a dict, not {}", kPassConfigs, repr(configs)));
  for (const auto& [key, value] : *entries) require_valid_pass_config(key, value, place, place);
}

void require_valid_pass_configs(const Job& job) {
  const Span place = job.argument_places.contains(kPassConfigs) ? job.argument_places.at(kPassConfigs) : Span();
  for (const Arguments& problem : job.problems) require_valid_pass_configs(problem, place);
  for (const Axis& axis : job.settings.space) {
    if (axis.name != kPassConfigs) continue;
    for (const Literal& value : axis.values) require_valid_pass_configs({{axis.name, value}}, place);
  }
}

Arguments without_inspection(Arguments arguments) {
  const auto carried = arguments.find(kPassConfigs);
  auto* entries = carried == arguments.end() ? nullptr : std::get_if<Literal::Dict>(&carried->second.value);
  if (entries == nullptr) return arguments;
  std::erase_if(*entries, [](const auto& entry) { return language::only_inspects(entry.first); });
  if (entries->empty()) arguments.erase(carried);
  return arguments;
}

Arguments with_no_dumps(Arguments arguments) {
  return with_pass_configs(std::move(arguments),
                           {{language::kEnableDumpIr, {false}}, {language::kDebugInfo, {std::string("none")}}});
}

std::string dump_subfolder(const Plan& plan, const Arguments& config) {
  constexpr size_t kReadableLength = 160;
  constexpr size_t kHashLength = 8;
  const std::string words = describe(config);
  std::string name = plan.kernel.name();
  for (const unsigned char letter : (words.empty() ? "" : " " + words)) {
    if (letter == ' ') name += '-';
    if (std::isalnum(letter) != 0 || std::string_view("_.=-").find(letter) != std::string_view::npos) name += letter;
  }
  const std::string hash = hash_of({plan.kernel.path(), plan.kernel.name(), describe(plan.settings.globals), words,
                                    describe(without_inspection(plan.arguments({})))});
  return name.substr(0, kReadableLength) + "-" + hash.substr(0, kHashLength);
}

}  // namespace tw::tuner
