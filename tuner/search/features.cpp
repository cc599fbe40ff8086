#include "tuner/search/features.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tw::tuner::search {

void Features::add(uint64_t config, std::vector<double> values) {
  known_[config] = values_.size();
  values_.push_back(std::move(values));
}

bool Features::rescale() {
  if (values_.size() <= 2 * scaled_count_) return false;
  scaled_count_ = values_.size();
  scales_.assign(std::ranges::max(values_, {}, &std::vector<double>::size).size(), {});
  for (size_t at = 0; at < scales_.size(); ++at) {
    double count = 0;
    double mean = 0;
    double squares = 0;
    for (const std::vector<double>& values : values_) {
      if (at >= values.size() || !std::isfinite(values[at])) continue;
      const double difference = values[at] - mean;
      mean += difference / ++count;
      squares += difference * (values[at] - mean);
    }
    scales_[at] = {mean, std::sqrt(squares / std::max(count, 1.0))};
  }
  return true;
}

std::vector<Column> Features::columns() const {
  const float share = 1 / static_cast<float>(std::max<size_t>(scales_.size(), 1));
  return {scales_.size(), {.weight = share, .slope_variance = 4 * share}};
}

void Features::append(uint64_t config, Points& points) const {
  // Three deviations span about as much as a parameter's whole range does.
  constexpr double kDeviations = 3;
  const std::vector<double>& values = values_[known_.at(config)];
  for (size_t at = 0; at < scales_.size(); ++at) {
    const double scaled =
        at < values.size() ? (values[at] - scales_[at].mean) / scales_[at].deviation / kDeviations : 0;
    points.push_back(std::isfinite(scaled) ? static_cast<float>(std::clamp(scaled, -1.5, 1.5)) : 0);
  }
}

}  // namespace tw::tuner::search
