#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/records.h"

namespace tw::tuner {

/// Sums up the conditions in which one run took its times.
class Surroundings {
 public:
  void add(const std::string& station, const results::Readings& conditions);

  /// By how much the control kernel's time changed on one station, at most: 0.1 for 10%. Lone outliers do not count.
  /// Nothing if it was not timed.
  std::optional<double> drift() const;

  /// Sentences on what may have disturbed the times.
  std::vector<std::string> doubts() const;

 private:
  std::map<std::string, std::vector<double>> controls_us_;  ///< By station.
  int64_t rounds_ = 0;
  int64_t shared_ = 0;
  int64_t slowed_ = 0;
};

}  // namespace tw::tuner
