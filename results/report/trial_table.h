#pragma once

#include <string>
#include <vector>

#include "results/report/json_values.h"
#include "results/survey.h"

namespace tw::results {

/// A campaign's trials with their configs read. The campaign must outlive it.
class TrialTable {
 public:
  explicit TrialTable(const Campaign& campaign);

  /// Every name that some config sets, in rising order.
  const std::vector<std::string>& parameters() const { return parameters_; }
  /// Null where that config does not set the name.
  const Json& value(size_t trial, const std::string& parameter) const;
  const Json& config(size_t trial) const { return configs_.at(trial); }
  /// The current trials that may win, fastest first.
  const std::vector<size_t>& timed() const { return timed_; }

  /// The parameters that vary, strongest first, each with its share of the variance of the times' logarithms.
  Json effects() const;
  /// The current failures by cause, the gravest and commonest first, each with an example.
  Json failures() const;
  /// "columns" and "parameters", and "rows" that hold the values of both.
  Json rows() const;

 private:
  const Campaign& campaign_;
  std::vector<Json> configs_;
  std::vector<std::string> parameters_;
  std::vector<size_t> timed_;
};

/// A failure's reason, or else the start of its message; empty for a trial that is right.
std::string cause_of(const TrialLine& trial);

}  // namespace tw::results
