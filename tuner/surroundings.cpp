#include "tuner/surroundings.h"

#include <fmt/core.h>

#include <algorithm>

#include "tuner/scoreboard.h"

namespace tw::tuner {

void Surroundings::add(const std::string& station, const results::Readings& conditions) {
  const auto holds = [&](const char* name) { return conditions.contains(name) && conditions.at(name) > 0 ? 1 : 0; };
  ++rounds_;
  shared_ += holds("other_processes");
  slowed_ += holds("slowed");
  if (const auto control = control_us(conditions)) {
    std::vector<double>& times = controls_us_[station];
    if (times.empty() || times.back() != *control) times.push_back(*control);  // Trials in a row may share a reading.
  }
}

std::optional<double> Surroundings::drift() const {
  std::optional<double> most;
  for (const auto& [station, times] : controls_us_) {
    std::vector<double> smooth;
    for (size_t at = 2; at < times.size(); ++at) {
      const auto [low, high] = std::minmax(times[at - 2], times[at - 1]);
      smooth.push_back(std::clamp(times[at], low, high));  // The median of the three.
    }
    const auto [fastest, slowest] = std::ranges::minmax(smooth.empty() ? times : smooth);
    most = std::max(most.value_or(0), slowest / fastest - 1);
  }
  return most;
}

std::vector<std::string> Surroundings::doubts() const {
  constexpr double kNotableDrift = 0.1;
  std::vector<std::string> sentences;
  if (const double change = drift().value_or(0); change >= kNotableDrift) {
    sentences.push_back(fmt::format(
        "the device's speed drifted by {:.0f}%, by a control kernel's time; only the finalists were timed side by side",
        100 * change));
  }
  if (shared_ > 0) {
    sentences.push_back(fmt::format("other processes used the GPU in {} of {} timings", shared_, rounds_));
  }
  if (slowed_ > 0) {
    sentences.push_back(
        fmt::format("the GPU was under a thermal or hardware slowdown throughout {} of {} timings", slowed_, rounds_));
  }
  return sentences;
}

}  // namespace tw::tuner
