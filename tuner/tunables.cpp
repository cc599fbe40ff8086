#include "tuner/tunables.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <exception>
#include <random>

#include "compiler/ir/inliner.h"
#include "compiler/language/user_arguments.h"
#include "tuner/survey.h"

namespace tw::tuner {
namespace {

constexpr std::array<int64_t, 6> kGuesses = {64, 128, 32, 16, 2, 1};
constexpr int kMostGuesses = 200;

/// The names without which the kernel is not read at all.
std::vector<std::string> required_names(const Prober& prober, Arguments config) {
  std::vector<std::string> names;
  for (size_t known = 0;; known = names.size()) {
    try {
      trace(prober.kernel, merged(prober.fixed, config), prober.target);
    } catch (const language::MissingArguments& missing) {
      for (const std::string& name : missing.names()) {
        if (config.try_emplace(name, Literal{kGuesses[0]}).second) names.push_back(name);
      }
    } catch (const std::exception&) {
      return names;
    }
    if (names.size() == known) return names;
  }
}

/// Gives these names values in `config` with which the kernel can be read: the same for all, or else mixed ones.
std::optional<Probe> guess(const Prober& prober, const std::vector<std::string>& names, Arguments& config) {
  std::minstd_rand random(names.size() + 1);
  for (size_t attempt = 0; attempt < (names.empty() ? 1 : kMostGuesses); ++attempt) {
    for (const std::string& name : names) {
      config[name] = {kGuesses[attempt < kGuesses.size() ? attempt : random() % kGuesses.size()]};
    }
    if (auto probe = prober(config)) return probe;
  }
  return std::nullopt;
}

Literal likely_value(const Tunable& tunable) {
  const auto for_extent = [&](int64_t extent) { return Literal{std::max<int64_t>(extent / tunable.scale, 1)}; };
  switch (tunable.use) {
    case Use::GemmTile: return for_extent(64);
    case Use::GemmDepth: return for_extent(32);
    case Use::RowTile:
    case Use::Threads: return for_extent(128);
    case Use::OuterTile:
    case Use::Panel: return for_extent(8);
    case Use::Split:
    case Use::Stages: return {int64_t{2}};
    case Use::PanelSwitch: return {true};
    case Use::Unroll:
    case Use::Pinned: break;
  }
  return {int64_t{1}};
}

/// Moves the guessed parameters to values that suit their uses, as far as the kernel allows.
void improve_guesses(const Prober& prober, const std::vector<std::string>& guessed, Tunables& tunables) {
  for (const Tunable& tunable : tunables.all) {
    if (std::ranges::count(guessed, tunable.name) == 0) continue;
    Arguments config = merged(tunables.start, {{tunable.name, likely_value(tunable)}});
    auto probe = prober(config);
    const bool covers = probe && (!tunable.count || tunable.count->in(probe->workload) != 0.0);
    if (!covers || probe->tensors != tunables.at_start.tensors) continue;
    tunables.start = std::move(config);
    tunables.at_start = std::move(*probe);
  }
}

/// Where the kernel refuses its own defaults for this problem, changes as few of them as it can, and names those.
std::optional<Probe> replace_defaults(const Prober& prober, std::vector<std::string>& guessed, Arguments& config) {
  const Arguments given = config;
  std::vector<std::string> replaced;
  for (const auto& [name, value] : given) {
    if (std::holds_alternative<int64_t>(value.value) && std::ranges::count(guessed, name) == 0)
      replaced.push_back(name);
  }
  guessed.insert(guessed.end(), replaced.begin(), replaced.end());
  std::optional<Probe> probe = guess(prober, guessed, config);
  for (const std::string& name : replaced) {
    std::optional<Probe> restored = probe ? prober(merged(config, {{name, given.at(name)}})) : std::nullopt;
    if (!restored) continue;
    probe = std::move(restored);
    config[name] = given.at(name);
    std::erase(guessed, name);
  }
  return probe;
}

/// The start makes the answer, so it must not leave a rest undone where the kernel rounds a count of tiles down.
/// A default is not given up for a tile of 1: a loop with one iteration peeled off looks the same.
void cover_extents(const Prober& prober, const std::vector<std::string>& guessed, Tunables& tunables) {
  for (const Tunable& tunable : tunables.all) {
    if (!tunable.count) continue;
    const double extent = least_extent(tunable, tunables, prober);
    const int64_t least = std::ranges::count(guessed, tunable.name) > 0 ? 1 : 2;
    for (int64_t value = std::get<int64_t>(tunables.start.at(tunable.name).value); value >= least;
         value = static_cast<int64_t>(std::bit_floor<uint64_t>(value - 1))) {
      std::optional<Probe> probe = probe_with(tunable, value, tunables, prober);
      if (!probe || padding_of(tunable, value, *probe, extent) < 1) continue;
      tunables.start[tunable.name] = {value};
      tunables.at_start = std::move(*probe);
      break;
    }
  }
}

}  // namespace

std::optional<Probe> probe_with(const Tunable& tunable, int64_t value, const Tunables& tunables, const Prober& prober) {
  std::optional<Probe> probe = prober(merged(tunables.start, {{tunable.name, {value}}}));
  return probe && probe->tensors == tunables.at_start.tensors ? probe : std::nullopt;
}

double least_extent(const Tunable& tunable, const Tunables& tunables, const Prober& prober) {
  const int64_t start = std::get<int64_t>(tunables.start.at(tunable.name).value);
  for (int64_t value = 1; tunable.count && value <= std::max<int64_t>(start, 2); value *= 2) {
    const std::optional<Probe> probe = probe_with(tunable, value, tunables, prober);
    const std::optional<double> count = probe ? tunable.count->in(probe->workload) : std::nullopt;
    if (count) return (*count - 1) * static_cast<double>(value) + 1;
  }
  return 0;
}

double padding_of(const Tunable& tunable, int64_t value, const Probe& probe, double extent) {
  if (!tunable.count || extent <= 0) return 1;
  if (const auto count = tunable.count->in(probe.workload)) return *count * static_cast<double>(value) / extent;
  // The loop is gone: there is one tile, or a split takes another form.
  return tunable.use == Use::Split ? 1 : std::min(static_cast<double>(value) / extent, 1.0);
}

std::optional<Probe> Prober::operator()(const Arguments& config) const {
  interruption.throw_if_requested();
  try {
    Probe probe{.module = trace(kernel, merged(fixed, config), target).module};
    const ir::Function function = whole_program(probe.module);
    for (const tensors::Parameter& param : tensors::parameters_of(function)) {
      const bool is_scratch = std::ranges::count(function.scratch, param.spec.name, &ir::BufferNode::name) > 0;
      if (!is_scratch) probe.tensors.push_back(param.spec);
      probe.has_scratch = probe.has_scratch || is_scratch;
    }
    probe.workload = workload_of(probe.module, target);
    return probe;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::optional<double> Count::in(const Workload& workload) const {
  if (launch >= workload.size() || !workload[launch].sites.contains(site)) return std::nullopt;
  return workload[launch].sites.at(site);
}

std::optional<Tunables> find_tunables(const Prober& prober, const Arguments& suggested) {
  std::vector<language::Parameter> open = prober.kernel.parameters(prober.target);
  std::erase_if(open, [&](const language::Parameter& parameter) { return prober.fixed.contains(parameter.name); });
  const Arguments defaults = prober.kernel.defaults(prober.target);
  Arguments start;
  std::vector<std::string> unset;
  for (const auto& [name, has_default] : open) {
    const Arguments& values = has_default ? defaults : suggested;
    const auto value = values.find(name);
    if (value == values.end()) {
      if (!has_default) unset.push_back(name);
    } else if (!has_default || std::holds_alternative<int64_t>(value->second.value) ||
               std::holds_alternative<bool>(value->second.value)) {
      start.insert(*value);
    }
  }

  // A default of None stays, unless the kernel cannot be read with it.
  const std::vector<std::string> required = required_names(prober, start);
  std::vector<std::string> guessed = required;
  std::optional<Probe> probe = guess(prober, guessed, start);
  const Arguments with_required = start;
  if (!probe && guessed.size() < unset.size()) probe = guess(prober, guessed = unset, start);
  if (!probe) probe = replace_defaults(prober, guessed = required, start = with_required);
  if (!probe || probe->workload.empty()) return std::nullopt;

  Tunables tunables{.at_start = *probe};
  for (const auto& [name, has_default] : open) {
    if (!start.contains(name)) continue;
    const bool is_guessed = std::ranges::count(guessed, name) > 0;
    const std::optional<Tunable> tunable = find_use(prober, start, *probe, name, is_guessed);
    if (!tunable && is_guessed) return std::nullopt;
    if (!tunable && has_default) continue;
    tunables.all.push_back(tunable.value_or(Tunable{name, Use::Pinned}));
    tunables.start[name] = start.at(name);
  }
  if (!std::ranges::all_of(guessed, [&](const std::string& name) { return tunables.start.contains(name); })) {
    return std::nullopt;
  }
  improve_guesses(prober, guessed, tunables);
  cover_extents(prober, guessed, tunables);
  return tunables;
}

}  // namespace tw::tuner
