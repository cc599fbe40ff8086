#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "tuner/search/gaussian_process.h"
#include "tuner/search/guidance.h"

namespace tw::tuner::search {

/// Remembers the caller's costly features of configs, and brings them to one scale.
class Features {
 public:
  bool has(uint64_t config) const { return known_.contains(config); }
  void add(uint64_t config, std::vector<double> values);

  /// Measures the scale anew whenever the known configs have doubled, and says whether it did.
  bool rescale();

  /// As of the last rescaling.
  std::vector<Column> columns() const;
  /// A feature that is missing or not finite is taken to be average.
  void append(uint64_t config, Points& points) const;

 private:
  struct Scale {
    double mean = 0;
    double deviation = 0;
  };

  std::unordered_map<uint64_t, size_t> known_;  ///< Places in `values_`.
  std::vector<std::vector<double>> values_;
  std::vector<Scale> scales_;
  size_t scaled_count_ = 0;
};

}  // namespace tw::tuner::search
