#include <fmt/core.h>

#include "compiler/source/error.h"
#include "results/report/comparison.h"
#include "results/report/wording.h"
#include "tuner/cli/columns.h"
#include "tuner/cli/store_access.h"

namespace tw::tuner::cli {
namespace {

using results::Campaign;
using results::Change;

Literal number_or_null(std::optional<double> value) { return value ? Literal{*value} : Literal(); }

Literal stored_literal(const std::string& text) {
  return to_literal(arguments_from_json(text, "arguments in the store"));
}

Literal::Dict campaign_json(const Campaign& campaign) {
  return {{"kernel", {campaign.problem.kernel}},
          {"problem", stored_literal(campaign.problem.arguments)},
          {"globals", stored_literal(campaign.problem.globals)}};
}

Literal contender_json(const Campaign& campaign, std::optional<double> time_us) {
  return {Literal::Dict{{"device", {results::describe_device(campaign.problem)}},
                        {"compiler", {campaign.manifest.compiler}},
                        {"config", campaign.winner ? stored_literal(campaign.winner->config) : Literal()},
                        {"time_us", number_or_null(time_us)}}};
}

std::optional<double> change_in_time(const Change& change) {
  return change.before_us && change.after_us ? std::optional(*change.after_us / *change.before_us - 1) : std::nullopt;
}

Literal change_json(const Change& change) {
  Literal::Dict json = campaign_json(*change.after);
  json.insert(json.end(), {{"verdict", {std::string(to_string(change.verdict))}},
                           {"why", change.why.empty() ? Literal() : Literal{change.why}},
                           {"change", number_or_null(change_in_time(change))},
                           {"p", number_or_null(change.chance)},
                           {"drift", number_or_null(change.drift)},
                           {"edited", {change.edited}},
                           {"old", contender_json(*change.before, change.before_us)},
                           {"new", contender_json(*change.after, change.after_us)}});
  return {json};
}

std::vector<std::string> change_row(const Change& change) {
  const auto time = [](std::optional<double> time_us) {
    return time_us ? results::format_time(*time_us) : "no winner";
  };
  const auto percent = [](std::optional<double> share) { return share ? fmt::format("{:+.1f}%", 100 * *share) : "-"; };
  std::string verdict(to_string(change.verdict));
  if (!change.why.empty()) verdict += ": " + change.why;
  if (change.edited) verdict += "; the kernel was edited";
  const auto &before = change.before->winner, &after = change.after->winner;
  if (before && after && before->compiler != after->compiler)
    verdict += fmt::format("; Tilewright {} to {}", before->compiler, after->compiler);
  if (before && after && before->outcome.toolchain != after->outcome.toolchain) verdict += "; another toolchain";
  if (before && after && before->config != after->config) verdict += "; another config";
  return {results::describe_problem(change.after->problem),
          time(change.before_us),
          time(change.after_us),
          percent(change_in_time(change)),
          change.chance ? fmt::format("{:.3f}", *change.chance) : "-",
          percent(change.drift),
          verdict};
}

void add_missing(Reply& reply, const char* key, const std::string& store,
                 const std::vector<const Campaign*>& campaigns) {
  Literal::List list;
  if (!campaigns.empty()) reply.text += fmt::format("Only in {}:\n", store);
  for (const Campaign* campaign : campaigns) {
    Literal::Dict json = campaign_json(*campaign);
    json.push_back({"device", {results::describe_device(campaign->problem)}});
    list.push_back({json});
    reply.text += fmt::format("  {} on {}\n", results::describe_problem(campaign->problem),
                              results::describe_device(campaign->problem));
  }
  reply.json.push_back({key, {list}});
}

}  // namespace

Reply run_compare(const Flags& flags) {
  const results::Survey survey = survey_of(flags, results::Survey::Detail::Winners);
  const std::vector<Campaign> before = open_named_store(flags.operands.at(0), flags).campaigns(survey);
  const std::vector<Campaign> after = open_named_store(flags.operands.at(1), flags).campaigns(survey);
  if (before.empty() && after.empty() && (flags.kernel || !flags.fixed.empty()))
    throw Error({}, "neither store has such a kernel and problem");
  results::Comparison comparison = compare_campaigns(before, after, flags.threshold);
  if (comparison.changes.empty()) comparison.warnings.emplace_back("the stores have no problem in common");

  std::vector<std::vector<std::string>> rows = {{"problem", "old", "new", "change", "p", "control", "verdict"}};
  Literal::List changes;
  std::map<results::Verdict, int> counts;
  for (const Change& change : comparison.changes) {
    rows.push_back(change_row(change));
    changes.push_back(change_json(change));
    ++counts[change.verdict];
  }
  Literal::List warnings;
  for (const std::string& warning : comparison.warnings) {
    say_warning(warning);
    warnings.push_back({warning});
  }
  Reply reply{.exit = comparison.has_regression() ? Exit::No : Exit::Done,
              .json = {{"regression", {comparison.has_regression()}},
                       {"threshold", {flags.threshold}},
                       {"results", {changes}},
                       {"warnings", {warnings}}},
              .text = changes.empty() ? "" : in_columns(rows)};
  add_missing(reply, "only_old", flags.operands[0], comparison.only_before);
  add_missing(reply, "only_new", flags.operands[1], comparison.only_after);
  std::string tally;
  for (const auto& [verdict, count] : counts)
    tally += fmt::format("{}{} {}", tally.empty() ? ": " : ", ", count, to_string(verdict));
  reply.text += fmt::format("{} at a threshold of {:g}%{}.\n",
                            comparison.has_regression() ? "A regression"
                            : changes.empty()           ? "Nothing was compared"
                                                        : "No regression found",
                            100 * flags.threshold, tally);
  return reply;
}

}  // namespace tw::tuner::cli
