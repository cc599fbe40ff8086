#include "tuner/search/encoding.h"

#include <algorithm>
#include <cmath>

namespace tw::tuner::search {
namespace {

// What is believed before any trial. The weights are shared out among the parameters.
constexpr float kWeight = 3;
constexpr float kQuirkShare = 0.05F;  // One value of a size may be good or bad for no reason that its neighbours show.
constexpr float kPowerOfTwoShare = 0.1F;
constexpr float kPowerOfTwoSlope = 0.3F;  // Hardware comes in powers of two.

bool is_power_of_two(double number) {
  int exponent = 0;
  return number == 0 || std::frexp(number, &exponent) == 0.5;
}

/// From -0.5 for the least of `numbers` to 0.5 for the greatest: by the logarithm, or by rank if some are not positive.
double size_among(const std::vector<double>& numbers, double number) {
  if (numbers.front() > 0 && number > 0) {
    const double low = std::log(numbers.front());
    const double by_log = (std::log(number) - low) / std::max(std::log(numbers.back()) - low, 1e-9);
    return std::clamp(by_log, -1.0, 2.0) - 0.5;
  }
  const auto rank = static_cast<double>(std::ranges::lower_bound(numbers, number) - numbers.begin());
  return rank / static_cast<double>(numbers.size() - 1) - 0.5;
}

}  // namespace

Encoding::Encoding(const Grid& grid) : grid_(grid) {
  const auto varying = std::ranges::count_if(grid.parameters(), [](const Parameter& p) { return p.values.size() > 1; });
  const float weight = kWeight / static_cast<float>(std::max<ptrdiff_t>(varying, 1));
  for (size_t at = 0; at < grid.parameters().size(); ++at) {
    const Parameter& parameter = grid.parameters()[at];
    const std::vector<double>& numbers = parameter.numbers;
    if (parameter.values.size() < 2) continue;
    const bool is_ordered = numbers.size() > 1;
    if (is_ordered) add_view(at, Aspect::Size, {.weight = weight, .slope_variance = 0.3F});
    if (is_ordered && parameter.values.size() == 2) continue;
    add_view(at, Aspect::Identity, {.is_label = true, .weight = is_ordered ? weight * kQuirkShare : weight});
    const auto powers = std::ranges::count_if(numbers, is_power_of_two);
    if (powers > 1 && powers < std::ssize(numbers)) {
      add_view(at, Aspect::PowerOfTwo,
               {.weight = weight * kPowerOfTwoShare, .slope = kPowerOfTwoSlope, .slope_variance = 0.1F});
    }
  }
  float norm = 0;
  for (const View& view : views_) {
    const std::vector<double>& numbers = grid.parameters()[view.parameter].numbers;
    const bool counts = view.aspect == Aspect::Size && numbers.front() > 0;
    shares_.push_back(counts ? static_cast<float>(std::log(numbers.back()) - std::log(numbers.front())) : 0);
    norm += shares_.back() * shares_.back();
  }
  if (norm > 0) {
    for (float& share : shares_) share /= std::sqrt(norm);
  }
  columns_.push_back({.weight = weight});
}

void Encoding::add_view(size_t parameter, Aspect aspect, const Column& column) {
  View& view = views_.emplace_back(View{parameter, aspect});
  for (const std::optional<Literal>& value : grid_.parameters()[parameter].values) {
    view.by_level.push_back(look(view, value ? &*value : nullptr));
  }
  columns_.push_back(column);
}

float Encoding::look(const View& view, const Literal* value) const {
  const Parameter& parameter = grid_.parameters()[view.parameter];
  if (view.aspect == Aspect::Identity) {
    const std::optional<uint32_t> level = parameter.level_of(value);
    return level ? static_cast<float>(*level) : -1;
  }
  const std::optional<double> number = value != nullptr ? number_of(*value) : std::nullopt;
  if (!number) return 0;
  if (view.aspect == Aspect::PowerOfTwo) return is_power_of_two(*number) ? 0.5F : -0.5F;
  return static_cast<float>(size_among(parameter.numbers, *number));
}

/// The logarithm of the product of all sizes: resources limit such products, so that good configs lie along a diagonal.
void Encoding::add_total(Points& points) const {
  const size_t start = points.size() - views_.size();
  float total = 0;
  for (size_t at = 0; at < views_.size(); ++at) total += shares_[at] * points[start + at];
  points.push_back(total);
}

void Encoding::append(const Levels& levels, Points& points) const {
  for (const View& view : views_) points.push_back(view.by_level[levels[view.parameter]]);
  add_total(points);
}

void Encoding::append(const Arguments& config, Points& points) const {
  for (const View& view : views_) {
    points.push_back(look(view, value_in(config, grid_.parameters()[view.parameter].name)));
  }
  add_total(points);
}

}  // namespace tw::tuner::search
