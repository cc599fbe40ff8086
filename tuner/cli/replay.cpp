#include "tuner/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/source/error.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/console.h"

namespace tw::tuner::cli {
namespace {

constexpr int64_t kDefaultBudget = 50;

Replay replay_of(const Flags& flags) {
  if (flags.shuffle_priors && flags.priors.empty()) throw Error({}, "--shuffle-priors needs a --prior");
  Replay how{.strategy = flags.settings.strategy.value_or("model"),
             .first_seed = flags.settings.seed.value_or(0),
             .seeds = flags.seeds,
             .shuffle_priors = flags.shuffle_priors,
             .each_trial = [&flags] { flags.device_options.interruption.throw_if_requested(); }};
  const std::set<int64_t> budgets(flags.budgets.begin(), flags.budgets.end());
  how.budgets.assign(budgets.begin(), budgets.end());
  if (budgets.empty()) how.budgets = {kDefaultBudget};
  for (const std::string& path : flags.priors) how.priors.push_back({read_measured_space(path)});
  return how;
}

void warn_of_unrelated_priors(const Flags& flags, const Replay& how, const std::string& path, const Arguments& config) {
  for (size_t at = 0; at < how.priors.size(); ++at) {
    const Arguments& other = how.priors[at].trials.front().config;
    if (std::ranges::any_of(other, [&](const auto& entry) { return config.contains(entry.first); })) continue;
    say(fmt::format("warning: the prior {} shares no parameter with {}", flags.priors[at], path));
  }
}

std::vector<ReplayScore> mean_of(const std::vector<std::vector<ReplayScore>>& spaces) {
  const auto count = static_cast<double>(spaces.size());
  std::vector<ReplayScore> means(spaces.front().size());
  for (size_t at = 0; at < means.size(); ++at) {
    double sum = 0;
    double variance = 0;
    for (const std::vector<ReplayScore>& scores : spaces) {
      sum += scores[at].mean;
      variance += scores[at].standard_error * scores[at].standard_error;
    }
    means[at] = {sum / count, std::sqrt(variance) / count};
  }
  return means;
}

void add_scores(Literal::Dict& json, const Replay& how, const std::vector<ReplayScore>& scores) {
  Literal::List each;
  for (size_t at = 0; at < scores.size(); ++at) {
    each.push_back({Literal::Dict{
        {"budget", {how.budgets[at]}}, {"score", {scores[at].mean}}, {"standard_error", {scores[at].standard_error}}}});
  }
  json.push_back({"score", {scores.back().mean}});
  json.push_back({"scores", {each}});
}

std::string row_text(const std::vector<ReplayScore>& scores, const std::string& name) {
  std::string text;
  for (const ReplayScore& score : scores) text += fmt::format("{:.3f} +-{:.3f}  ", score.mean, score.standard_error);
  return text + name + "\n";
}

}  // namespace

Reply run_replay(const Flags& flags) {
  const Replay how = replay_of(flags);
  std::vector<MeasuredSpace> spaces(flags.operands.size());
  std::ranges::transform(flags.operands, spaces.begin(), read_measured_space);

  std::string text = fmt::format("Optimum time / best time found by {}; mean and standard error of {} seed{}\n",
                                 how.strategy, how.seeds, how.seeds == 1 ? "" : "s");
  for (const int64_t budget : how.budgets) text += fmt::format("{:<15}", fmt::format("after {}", budget));
  text += "space\n";
  std::vector<std::vector<ReplayScore>> scores;
  Literal::List listed;
  for (size_t at = 0; at < spaces.size(); ++at) {
    const std::string& path = flags.operands[at];
    warn_of_unrelated_priors(flags, how, path, spaces[at].front().config);
    scores.push_back(replay(spaces[at], how));
    text += row_text(scores.back(), path);
    const int64_t failed = std::ranges::count_if(spaces[at], [](const Prior::Trial& trial) { return !trial.time; });
    Literal::Dict space{{"file", {path}}, {"configs", {std::ssize(spaces[at])}}, {"failed", {failed}}};
    add_scores(space, how, scores.back());
    listed.push_back({space});
  }
  const std::vector<ReplayScore> mean = mean_of(scores);
  if (spaces.size() > 1) text += row_text(mean, "mean");
  Literal::Dict json{{"strategy", {how.strategy}}, {"budget", {how.budgets.back()}}, {"seeds", {how.seeds}}};
  add_scores(json, how, mean);
  json.push_back({"spaces", {listed}});
  return {.json = json, .text = text};
}

}  // namespace tw::tuner::cli
