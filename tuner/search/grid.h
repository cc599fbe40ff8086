#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "tuner/search/guidance.h"

namespace tw::tuner::search {

/// A config is the union of one choice from each, and the last varies fastest in the configs' numbers.
using Dimensions = std::vector<std::vector<Arguments>>;

/// For each parameter, which of its values a config has.
using Levels = std::vector<uint32_t>;

std::optional<double> number_of(const Literal& value);

struct Parameter {
  std::string name;
  /// The numbers first, rising. One that is missing stands for the configs of a list that do not set the name.
  std::vector<std::optional<Literal>> values;
  std::vector<double> numbers;             ///< The first values.
  std::map<std::string, uint32_t> others;  ///< The levels of the rest, by their text.

  /// Null stands for the missing value.
  std::optional<uint32_t> level_of(const Literal* value) const;
};

/// Null if the config does not set the name.
const Literal* value_in(const Arguments& config, const std::string& name);

/// A space seen as its parameters, be it a product or a list of configs.
class Grid {
 public:
  explicit Grid(const Dimensions& dimensions);

  uint64_t size() const { return size_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }

  Levels levels(uint64_t index) const;
  /// Nothing for a combination that a list lacks.
  std::optional<uint64_t> find(const Levels& levels) const;
  Arguments config(uint64_t index) const;

 private:
  void add_parameter(const std::string& name, const std::vector<Arguments>& choices);

  std::vector<Parameter> parameters_;
  uint64_t size_ = 1;
  bool is_list_ = false;
  /// By parameter, the level of each choice of its dimension.
  std::vector<std::vector<uint32_t>> level_of_choice_;
  std::vector<std::vector<uint32_t>> choice_of_level_;  ///< Of a product.
  std::unordered_multimap<uint64_t, uint64_t> listed_;  ///< Of a list, by the hash of the levels.
};

}  // namespace tw::tuner::search
