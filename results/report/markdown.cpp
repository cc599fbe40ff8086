#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>

#include "results/report/document.h"
#include "results/report/trial_table.h"
#include "results/report/wording.h"

namespace tw::results {
namespace {

// A comment on a pull request holds 65,536 characters.
constexpr size_t kListedWinners = 100;
constexpr size_t kDetailedProblems = 8;
constexpr size_t kListedTrials = 5;
constexpr size_t kListedCauses = 5;
constexpr size_t kMessageBytes = 600;

/// On one line, and with no meaning to Markdown, HTML or a table.
std::string escaped(const std::string& text) {
  const auto is_in_word = [&](size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string result;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '<' || letter == '>' || letter == '&') {
      result += letter == '&' ? "&amp;" : letter == '<' ? "&lt;" : "&gt;";
    } else if (static_cast<unsigned char>(letter) < ' ') {
      result += ' ';
    } else {
      const bool is_markup = std::string_view("\\`*[]|~#$").find(letter) != std::string_view::npos;
      if (is_markup || (letter == '_' && !(is_in_word(at - 1) && is_in_word(at + 1)))) result += '\\';
      result += letter;
    }
  }
  return result;
}

std::string fenced(const std::string& text, std::string_view language) {
  size_t longest = 2;
  size_t run = 0;
  for (const char letter : text) longest = std::max(longest, run = letter == '`' ? run + 1 : 0);
  return fmt::format("{0}{1}\n{2}\n{0}\n\n", std::string(longest + 1, '`'), language, text);
}

std::string table_of(const std::vector<std::vector<std::string>>& rows) {
  std::string text;
  for (const auto& row : rows) {
    for (const std::string& cell : row) text += "| " + escaped(cell) + " ";
    text += "|\n";
    if (&row != rows.data()) continue;
    for (size_t column = 0; column < row.size(); ++column) text += "|---";
    text += "|\n";
  }
  return text + "\n";
}

std::string winners_text(const Json& problems) {
  std::vector<std::vector<std::string>> rows = {
      {"Problem", "Winner", "Time", "In its final", "Speed against the baseline", "Against the median config"}};
  const bool has_one_device = std::ranges::all_of(
      problems, [&](const Json& problem) { return problem["summary"]["device"] == problems[0]["summary"]["device"]; });
  for (const Json& problem : problems) {
    if (rows.size() > kListedWinners) break;
    const std::map<std::string, std::string> words = problem["summary"];
    rows.push_back({words.at("problem") + (has_one_device ? "" : " on " + words.at("device")), words.at("config"),
                    words.at("time"), words.at("standing"), words.at("baseline"), words.at("median")});
  }
  const std::string device = has_one_device ? "On " + escaped(problems[0]["summary"]["device"]) + ". " : "";
  return device + "A ± is a 95% interval, and a speed above 1× favours the winner.\n\n" + table_of(rows);
}

std::string why_text(const Json& problem) {
  const Json& winner = problem["winner"];
  if (winner.is_null()) return {};
  std::string text = "Results are " + escaped(winner["checked"]) + ". ";
  if (!winner["warnings"].get<std::string>().empty()) text += "Warning: " + escaped(winner["warnings"]) + " ";
  if (!problem["roofline"].is_null()) text += escaped(problem["roofline"]["text"]);
  text += "\n\n";
  for (const char* key : {"resources", "counters", "conditions"}) {
    if (!winner[key].empty()) text += fmt::format("Its {}: {}\n\n", key, escaped(describe_members(winner[key])));
  }
  std::vector<std::string> effects;
  for (const Json& effect : problem["effects"]) {
    effects.push_back(fmt::format("{} {:.0f}%", escaped(effect["name"]), 100 * effect["share"].get<double>()));
  }
  return effects.empty() ? text
                         : text + fmt::format("Share of the variation in time: {}. {}\n\n", fmt::join(effects, ", "),
                                              escaped(problem["effects_note"]));
}

std::string failures_text(const Json& failures) {
  std::string text;
  for (size_t index = 0; index < std::min(failures.size(), kListedCauses); ++index) {
    const Json& failure = failures[index];
    const std::string message = failure["message"];
    const std::string start = Json::parse(compact(message.substr(0, kMessageBytes)));
    text += fmt::format("**{} {}** ({}):\n\n{}{}", failure["count"].dump(), escaped(failure["status"]),
                        escaped(failure["reason"]), fenced(start, "text"), fenced(failure["command"], "sh"));
  }
  if (failures.size() > kListedCauses) text += fmt::format("And {} more causes.\n\n", failures.size() - kListedCauses);
  return text;
}

std::string fastest_text(const Campaign& campaign) {
  const TrialTable table(campaign);
  std::vector<std::vector<std::string>> rows = {{"Fastest configs", "Time", "Spread"}};
  for (const size_t index : table.timed()) {
    if (rows.size() > kListedTrials) break;
    const TrialLine& trial = campaign.trials[index];
    rows.push_back({describe_members(table.config(index)), format_time(*trial.time_us),
                    fmt::format("{:.1f}%", 100 * trial.spread.value_or(0))});
  }
  return rows.size() > 2 ? table_of(rows) : "";
}

std::string manifest_text(const Json& problem, const Json& environments) {
  const Json& manifest = problem["manifest"];
  if (manifest["job"].is_null()) return {};
  std::string text = compact(manifest["job"]) + "\n";
  for (const auto& [name, value] : environments.at(manifest["environment"].get<size_t>()).items()) {
    text += fmt::format("\n{}: {}", name, value.get<std::string>());
  }
  for (const Json& file : manifest["files"]) {
    text += fmt::format("\n{}: {}", file["name"].get<std::string>(), file["hash"].get<std::string>());
  }
  return "<details><summary>Manifest</summary>\n\n" + fenced(text, "text") + "</details>\n\n";
}

}  // namespace

std::string markdown_report(const std::vector<Campaign>& campaigns) {
  std::string text = "# Tuning report\n\n";
  if (campaigns.empty())
    return text + "There are no trials to show. `tune JOB.json` adds some; `--db` names the store.\n";
  const Json document = report_document(campaigns, [](const std::string& /*hash*/) { return std::nullopt; });
  text += winners_text(document["problems"]);
  // Those with no winner need their details most.
  std::vector<size_t> order(campaigns.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t index) { return campaigns[index].winner.has_value(); });
  order.resize(std::min(order.size(), kDetailedProblems));
  std::ranges::sort(order);
  for (const size_t index : order) {
    const Json& problem = document["problems"][index];
    text += fmt::format("## {}\n\n", escaped(problem["summary"]["problem"])) + why_text(problem) +
            failures_text(problem["failures"]) + fastest_text(campaigns[index]) +
            manifest_text(problem, document["environments"]);
  }
  if (order.size() < campaigns.size()) {
    text += fmt::format("The HTML report has all {} problems in full.\n", campaigns.size());
  }
  return text;
}

}  // namespace tw::results
