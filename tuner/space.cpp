#include "tuner/space.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/source/error.h"

namespace tw::tuner {

Space Space::product(const std::vector<Axis>& axes) {
  Dimensions dimensions;
  for (const Axis& axis : axes) {
    std::vector<Arguments>& choices = dimensions.emplace_back();
    choices.reserve(axis.values.size());
    for (const Literal& value : axis.values) choices.push_back({{axis.name, value}});
  }
  return of(dimensions);
}

Space Space::list(const std::vector<Arguments>& configs) { return of({configs}); }

Space Space::of(const Dimensions& dimensions) {
  constexpr uint64_t kMaxSize = uint64_t{1} << 62;
  Space space;
  auto kept = std::make_shared<Dimensions>();
  for (const std::vector<Arguments>& choices : dimensions) {
    std::set<std::string> seen;
    std::vector<Arguments>& distinct = kept->emplace_back();
    for (const Arguments& choice : choices) {
      if (seen.insert(describe(choice)).second) distinct.push_back(choice);
    }
    if (space.size_ > kMaxSize / distinct.size()) throw Error({}, "the space has more than the limit of 2^62 configs");
    space.size_ *= distinct.size();
  }
  space.dimensions_ = std::move(kept);
  return space;
}

Arguments Space::at(uint64_t index) const {
  Arguments config;
  for (auto choices = dimensions_->rbegin(); choices != dimensions_->rend(); ++choices) {
    const Arguments& choice = (*choices)[index % choices->size()];
    config.insert(choice.begin(), choice.end());
    index /= choices->size();
  }
  return config;
}

std::optional<uint64_t> Space::find(const Arguments& config) const {
  const auto is_set = [&](const auto& entry) {
    const auto found = config.find(entry.first);
    return found != config.end() && found->second == entry.second;
  };
  uint64_t index = 0;
  for (const auto& choices : *dimensions_) {
    const auto choice = std::ranges::find_if(choices, [&](const Arguments& each) {
      return dimensions_->size() == 1 ? each == config : std::ranges::all_of(each, is_set);
    });
    if (choice == choices.end()) return std::nullopt;
    index = index * choices.size() + (choice - choices.begin());
  }
  return at(index) == config ? std::optional(index) : std::nullopt;
}

std::vector<std::string> Space::names() const {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const auto& choices : *dimensions_) {
    for (const Arguments& choice : choices) {
      for (const auto& [name, value] : choice) {
        if (seen.insert(name).second) names.push_back(name);
      }
    }
  }
  return names;
}

Arguments merged(Arguments base, const Arguments& changes) {
  for (const auto& [name, value] : changes) base[name] = value;
  return base;
}

std::string describe(const Arguments& arguments) {
  std::string text;
  for (const auto& [name, value] : arguments) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, python::repr(value));
  }
  return text;
}

}  // namespace tw::tuner
