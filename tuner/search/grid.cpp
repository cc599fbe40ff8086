#include "tuner/search/grid.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>
#include <utility>

namespace tw::tuner::search {
namespace {

std::string text_of(const Literal* value) { return value != nullptr ? python::repr(*value) : ""; }

uint64_t hash_of(const Levels& levels) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(levels.data()), levels.size() * sizeof(uint32_t)});
}

}  // namespace

std::optional<double> number_of(const Literal& value) {
  if (const auto* whole = std::get_if<int64_t>(&value.value)) return static_cast<double>(*whole);
  const auto* real = std::get_if<double>(&value.value);
  return real != nullptr && std::isfinite(*real) ? std::optional(*real) : std::nullopt;
}

const Literal* value_in(const Arguments& config, const std::string& name) {
  const auto found = config.find(name);
  return found != config.end() ? &found->second : nullptr;
}

std::optional<uint32_t> Parameter::level_of(const Literal* value) const {
  if (const std::optional<double> number = value != nullptr ? number_of(*value) : std::nullopt) {
    // 1 and 1.0 are two values of one number.
    for (size_t level = std::ranges::lower_bound(numbers, *number) - numbers.begin();
         level < numbers.size() && numbers[level] == *number; ++level) {
      if (values[level] == *value) return level;
    }
    return std::nullopt;
  }
  const auto found = others.find(text_of(value));
  return found != others.end() ? std::optional(found->second) : std::nullopt;
}

Grid::Grid(const Dimensions& dimensions) {
  for (const std::vector<Arguments>& choices : dimensions) {
    size_ *= choices.size();
    std::set<std::string> names;
    for (const Arguments& choice : choices) {
      for (const auto& [name, value] : choice) names.insert(name);
    }
    for (const std::string& name : names) add_parameter(name, choices);
  }
  is_list_ = dimensions.size() == 1;
  if (is_list_) {
    listed_.reserve(size_);
    for (uint64_t index = 0; index < size_; ++index) listed_.emplace(hash_of(levels(index)), index);
    return;
  }
  for (const std::vector<uint32_t>& level_of : level_of_choice_) {
    std::vector<uint32_t>& choice_of = choice_of_level_.emplace_back(level_of.size());
    for (uint32_t choice = 0; choice < level_of.size(); ++choice) choice_of[level_of[choice]] = choice;
  }
}

void Grid::add_parameter(const std::string& name, const std::vector<Arguments>& choices) {
  std::multimap<double, const Literal*> numbers;
  std::map<std::string, const Literal*> others;
  std::vector<const Literal*> chosen;
  for (const Arguments& choice : choices) {
    const Literal* value = chosen.emplace_back(value_in(choice, name));
    const std::optional<double> number = value != nullptr ? number_of(*value) : std::nullopt;
    if (!number) {
      others.emplace(text_of(value), value);
      continue;
    }
    const auto [first, last] = numbers.equal_range(*number);
    if (std::none_of(first, last, [&](const auto& known) { return *known.second == *value; })) {
      numbers.emplace(*number, value);
    }
  }
  Parameter& parameter = parameters_.emplace_back(Parameter{name});
  for (const auto& [number, value] : numbers) {
    parameter.numbers.push_back(number);
    parameter.values.emplace_back(*value);
  }
  for (const auto& [text, value] : others) {
    parameter.others[text] = parameter.values.size();
    parameter.values.push_back(value != nullptr ? std::optional(*value) : std::nullopt);
  }
  std::vector<uint32_t>& levels = level_of_choice_.emplace_back();
  for (const Literal* value : chosen) levels.push_back(parameter.level_of(value).value());
}

Levels Grid::levels(uint64_t index) const {
  Levels levels(parameters_.size());
  for (size_t at = levels.size(); at-- > 0;) {
    const std::vector<uint32_t>& level_of = level_of_choice_[at];
    levels[at] = level_of[is_list_ ? index : index % level_of.size()];
    if (!is_list_) index /= level_of.size();
  }
  return levels;
}

std::optional<uint64_t> Grid::find(const Levels& levels) const {
  if (is_list_) {
    for (auto [match, last] = listed_.equal_range(hash_of(levels)); match != last; ++match) {
      if (this->levels(match->second) == levels) return match->second;
    }
    return std::nullopt;
  }
  uint64_t index = 0;
  for (size_t at = 0; at < levels.size(); ++at) {
    index = index * choice_of_level_[at].size() + choice_of_level_[at][levels[at]];
  }
  return index;
}

Arguments Grid::config(uint64_t index) const {
  Arguments config;
  const Levels chosen = levels(index);
  for (size_t at = 0; at < chosen.size(); ++at) {
    if (const auto& value = parameters_[at].values[chosen[at]]) config.emplace(parameters_[at].name, *value);
  }
  return config;
}

}  // namespace tw::tuner::search
