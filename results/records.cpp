#include "results/records.h"

#include <algorithm>
#include <span>

namespace tw::results {
namespace {

/// Interpolates linearly between the two nearest values. `values` is not empty.
double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, values.size() - 1);
  return values[below] + (values[above] - values[below]) * (position - static_cast<double>(below));
}

std::span<const std::vector<double>> counted_rounds(const Outcome& outcome) {
  return std::span(outcome.rounds_us).subspan(!outcome.final.empty() && outcome.rounds_us.size() > 1 ? 1 : 0);
}

}  // namespace

std::string_view to_string(Status status) {
  constexpr std::array<std::string_view, kStatuses.size()> kNames = {"ok",    "pruned",  "compile_error",
                                                                     "wrong", "crashed", "timeout"};
  return kNames.at(static_cast<size_t>(status));
}

std::optional<Status> parse_status(std::string_view name) {
  for (const Status status : kStatuses) {
    if (to_string(status) == name) return status;
  }
  return std::nullopt;
}

double median(const std::vector<double>& values) { return quantile(values, 0.5); }

std::vector<double> round_medians(const Outcome& outcome) {
  std::vector<double> medians;
  for (const auto& round : counted_rounds(outcome)) medians.push_back(quantile(round, 0.5));
  return medians;
}

std::vector<Readings> round_conditions(const Outcome& outcome) {
  if (outcome.conditions.size() != outcome.rounds_us.size()) return {};
  return {outcome.conditions.end() - std::ssize(counted_rounds(outcome)), outcome.conditions.end()};
}

std::optional<double> time_us(const Outcome& outcome) {
  if (outcome.rounds_us.empty()) return std::nullopt;
  return quantile(round_medians(outcome), 0.5);
}

std::optional<double> spread(const Outcome& outcome) {
  if (outcome.rounds_us.empty()) return std::nullopt;
  std::vector<double> samples;
  for (const auto& round : counted_rounds(outcome)) samples.insert(samples.end(), round.begin(), round.end());
  const double median = quantile(samples, 0.5);
  return median > 0 ? (quantile(samples, 0.75) - quantile(samples, 0.25)) / median : 0;
}

}  // namespace tw::results
