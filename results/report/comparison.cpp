#include "results/report/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "results/report/json_values.h"
#include "results/report/wording.h"
#include "results/significance.h"

namespace tw::results {
namespace {

constexpr double kSignificantAt = 0.05;

struct Rounds {
  std::vector<double> times_us;
  std::optional<double> control_us;
};

/// The winner's last: those of `tune bench`, or of its final.
Rounds latest_rounds(const Campaign& campaign) {
  const Outcome& outcome = campaign.winner->outcome;
  const std::optional<Rematch>& rematch = campaign.rematch;
  const bool is_rematched =
      rematch && rematch->written_us > campaign.judged_us && rematch->rounds_us.size() >= kFewestRounds;
  std::vector<double> controls;
  for (const Readings& round : is_rematched ? rematch->conditions : round_conditions(outcome)) {
    if (round.contains("control_us")) controls.push_back(round.at("control_us"));
  }
  return {is_rematched ? rematch->rounds_us : round_medians(outcome),
          controls.empty() ? std::nullopt : std::optional(median(controls))};
}

/// What the job says of its inputs, with each file by its contents.
Json inputs_of(const Manifest& manifest) {
  Json inputs = stored_json(manifest.job).value("inputs", Json::object());
  for (const Attachment& file : manifest.files)
    std::replace(inputs.begin(), inputs.end(), Json(file.name), Json(file.hash));
  return inputs;
}

bool have_other_inputs(const Manifest& a, const Manifest& b) {
  return !a.job.empty() && !b.job.empty() && inputs_of(a) != inputs_of(b);
}

bool is_past(double ratio, double threshold) { return std::max(ratio, 1 / ratio) > 1 + threshold; }

void judge(Change& change, const Rounds& before, const Rounds& after, double threshold) {
  if (before.control_us && after.control_us) change.drift = *after.control_us / *before.control_us - 1;
  if (change.before->manifest.timing != change.after->manifest.timing) {
    change.why = "the timing methods differ";
  } else if (change.before->problem.threads != change.after->problem.threads) {
    change.why = "the numbers of threads differ";
  } else if (have_other_inputs(change.before->manifest, change.after->manifest)) {
    change.why = "the inputs differ";
  } else if (change.drift && is_past(1 + *change.drift, threshold)) {
    change.why = fmt::format("the control kernel's time changed by {:+.1f}%", 100 * *change.drift);
  } else if (std::min(before.times_us.size(), after.times_us.size()) < kFewestRounds) {
    change.why = "too few rounds; tune bench takes more";
  }
  if (!change.why.empty()) return;
  const Difference difference = compare_runs(before.times_us, after.times_us);
  change.chance = difference.chance;
  if (!is_past(std::exp(difference.log_ratio), threshold)) {
    change.verdict = Verdict::Same;
  } else if (difference.chance < kSignificantAt) {
    change.verdict = difference.log_ratio > 0 ? Verdict::Slower : Verdict::Faster;
  } else {
    change.why = "the rounds are too noisy; tune bench takes more";
  }
}

Change change_of(const Campaign& before, const Campaign& after, double threshold) {
  Change change{.before = &before, .after = &after};
  const auto& sources = before.manifest.sources;
  change.edited = std::ranges::find_first_of(sources, after.manifest.sources) == sources.end();
  if (before.winner) change.before_us = median(latest_rounds(before).times_us);
  if (after.winner) change.after_us = median(latest_rounds(after).times_us);
  if (before.winner && after.winner) {
    judge(change, latest_rounds(before), latest_rounds(after), threshold);
  } else if (before.winner || after.winner) {
    change.verdict = before.winner ? Verdict::Broken : Verdict::Mended;
  } else {
    change.why = "neither has a winner";
  }
  return change;
}

/// Higher is closer, among campaigns of one problem.
int likeness(const Campaign& a, const Campaign& b) {
  const auto name = [](const Campaign& one) { return std::filesystem::path(one.manifest.path).filename(); };
  return 8 * (a.problem.device == b.problem.device) + 4 * (a.problem.threads == b.problem.threads) +
         2 * (a.manifest.timing == b.manifest.timing) + (name(a) == name(b));
}

void add_warnings(const Change& change, std::vector<std::string>& warnings) {
  const auto add = [&](const std::string& warning) {
    if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
  };
  const std::string before = describe_device(change.before->problem);
  const std::string after = describe_device(change.after->problem);
  if (before != after) add(fmt::format("the devices differ: {} in the old store, and {} in the new", before, after));
  if (!change.before->winner || !change.after->winner) return;
  const Trial& old = *change.before->winner;
  const Trial& fresh = *change.after->winner;
  if (!change.drift) add("some winners have no time of the control kernel, so drift would go unseen");
  if (old.outcome.answer.basis != fresh.outcome.answer.basis) add("the winners were not checked in the same way");
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, 6> kNames = {"same", "faster", "slower", "inconclusive", "broken", "mended"};
  return kNames.at(static_cast<size_t>(verdict));
}

bool Comparison::has_regression() const {
  return std::ranges::any_of(changes, [](const Change& change) {
    return change.verdict == Verdict::Slower || change.verdict == Verdict::Broken;
  });
}

Comparison compare_campaigns(const std::vector<Campaign>& before, const std::vector<Campaign>& after,
                             double threshold) {
  const auto name_of = [](const Campaign& one) {
    return std::tie(one.problem.kernel, one.problem.arguments, one.problem.globals);
  };
  std::map<decltype(name_of(before[0])), std::vector<const Campaign*>> by_name;
  for (const Campaign& campaign : after) by_name[name_of(campaign)].push_back(&campaign);
  std::vector<std::tuple<int, const Campaign*, const Campaign*>> pairs;
  for (const Campaign& old : before) {
    for (const Campaign* fresh : by_name[name_of(old)]) pairs.emplace_back(-likeness(old, *fresh), &old, fresh);
  }
  std::ranges::sort(pairs);
  std::map<const Campaign*, const Campaign*> later;
  std::map<const Campaign*, const Campaign*> earlier;
  for (const auto& [closeness, old, fresh] : pairs) {
    if (!later.contains(old) && earlier.emplace(fresh, old).second) later[old] = fresh;
  }

  Comparison comparison;
  for (const Campaign& old : before) {
    if (!later.contains(&old)) {
      comparison.only_before.push_back(&old);
      continue;
    }
    add_warnings(comparison.changes.emplace_back(change_of(old, *later.at(&old), threshold)), comparison.warnings);
  }
  for (const Campaign& fresh : after) {
    if (!earlier.contains(&fresh)) comparison.only_after.push_back(&fresh);
  }
  return comparison;
}

}  // namespace tw::results
