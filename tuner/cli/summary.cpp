#include "tuner/cli/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <set>
#include <stdexcept>

#include "tuner/cli/columns.h"
#include "tuner/identity.h"

namespace tw::tuner::cli {
namespace {

using results::Status;
using Row = std::vector<std::string>;

constexpr size_t kCauses = 12;
constexpr int kMessageLines = 8;

std::string table(const Plan& plan, const TuningResult& result) {
  const std::vector<std::string> names = plan.space.names();
  const int64_t flops = result.board.answer().flops;
  std::vector<Row> rows = {{"#", "time", "spread", "rounds", "TFLOP/s"}};
  rows[0].insert(rows[0].end(), names.begin(), names.end());
  for (size_t rank = 0; rank < std::min(kSummaryRows, result.ranking.size()); ++rank) {
    const Standing& standing = result.ranking[rank];
    Row row = {standing.tie ? "tie" : std::to_string(rank + 1), format_time(standing.time_us),
               fmt::format("{:.1f}%", 100 * standing.spread),
               standing.rounds > 0 ? std::to_string(standing.rounds) : "-",
               flops > 0 ? fmt::format("{:.3g}", tflops(flops, standing.time_us)) : "-"};
    for (const std::string& name : names) {
      row.push_back(standing.config.contains(name) ? python::repr(standing.config.at(name)) : "-");
    }
    rows.push_back(std::move(row));
  }
  return in_columns(rows, Flush::Right);
}

/// How the winner stands to the other programs of the final.
std::string final_text(const TuningResult& result) {
  const Standing& winner = result.ranking.at(0);
  std::set<std::string> rivals;
  std::set<std::string> ties;
  for (const Standing& standing : result.ranking) {
    if (standing.rounds == 0 || standing.key == winner.key) continue;
    rivals.insert(standing.key);
    if (standing.tie) ties.insert(standing.key);
  }
  if (winner.rounds == 0) return "There was no final, so these are first times, and the least of them may be luck.\n";
  if (rivals.empty()) return {};
  if (ties.empty())
    return fmt::format("The winner beat the other finalists in {} rounds side by side.\n", winner.rounds);
  return fmt::format("The winner ties with {} other program{}: {} rounds side by side showed no sure difference.\n",
                     ties.size(), ties.size() == 1 ? "" : "s", winner.rounds);
}

/// A column for each program that has counters, under its place in the table.
std::string counters_table(const TuningResult& result) {
  std::vector<const Standing*> counted;
  std::set<std::string> names;
  std::vector<Row> rows = {{"counter"}};
  for (size_t rank = 0; rank < std::min(kSummaryRows, result.ranking.size()); ++rank) {
    const Standing& standing = result.ranking[rank];
    if (standing.counters.empty() || std::ranges::count(counted, standing.key, &Standing::key) > 0) continue;
    counted.push_back(&standing);
    rows[0].push_back(fmt::format("#{}", rank + 1));
    for (const auto& [name, value] : standing.counters) names.insert(name);
  }
  for (const std::string& name : names) {
    Row& row = rows.emplace_back(Row{name});
    for (const Standing* standing : counted) {
      row.push_back(standing->counters.contains(name) ? fmt::format("{:.4g}", standing->counters.at(name)) : "-");
    }
  }
  return names.empty() ? "" : in_columns(rows, Flush::Right) + "\n";
}

/// The first lines of a message, each after `prefix`.
std::string prefixed_lines(std::string_view message, std::string_view prefix, int most = kMessageLines) {
  std::string text;
  for (int lines = 0; !message.empty(); ++lines) {
    if (lines == most) return fmt::format("{}{}...\n", text, prefix);
    const size_t end = std::min(message.find('\n'), message.size());
    text += fmt::format("{}{}\n", prefix, message.substr(0, end));
    message.remove_prefix(std::min(end + 1, message.size()));
  }
  return text;
}

std::string failures_text(const Scoreboard& board) {
  const std::vector<Failures> groups = board.failures();
  std::string text;
  for (size_t n = 0; n < std::min(kCauses, groups.size()); ++n) {
    const Failures& group = groups[n];
    text += fmt::format("  {} {}{}, such as {}:\n{}", group.count, to_string(group.status),
                        group.reason.empty() ? "" : " (" + group.reason + ")", describe_config(group.example),
                        prefixed_lines(group.message, "      "));
  }
  if (groups.size() > kCauses)
    text += fmt::format("  and {} more causes, which --json lists\n", groups.size() - kCauses);
  return text;
}

/// The winner's; where there is none, as in a check, the worst of each over all configs.
std::string resources_text(const TuningResult& result) {
  if (!result.ranking.empty()) {
    const std::optional<results::Resources>& resources = result.ranking[0].resources;
    return resources ? fmt::format("The winner takes {}.\n", describe(*resources)) : "";
  }
  const auto all = result.board.resources();
  if (all.empty()) return {};
  results::Resources worst = all[0].second;
  for (const auto& [config, resources] : all) {
    worst.registers = std::max(worst.registers, resources.registers);
    worst.spill_bytes = std::max(worst.spill_bytes, resources.spill_bytes);
    worst.shared_bytes = std::max(worst.shared_bytes, resources.shared_bytes);
    worst.resident_blocks = std::min(worst.resident_blocks, resources.resident_blocks);
    worst.occupancy = std::min(worst.occupancy, resources.occupancy);
  }
  return fmt::format("{} {}.\n", all.size() == 1 ? "It takes" : "At worst, configs take", describe(worst));
}

}  // namespace

double tflops(int64_t flops, double time_us) { return static_cast<double>(flops) / time_us / 1e6; }

std::pair<std::string, std::string> words_for(Ending ending) {
  switch (ending) {
    case Ending::Complete: return {"complete", ""};
    case Ending::Candidates: return {"budget", "Stopped at the budget of candidates.\n"};
    case Ending::Seconds: return {"seconds", "Stopped at the budget of seconds.\n"};
    case Ending::Rejected:
      return {"rejected",
              "Gave up: the rules reject nearly every config. Narrow the space to those that they allow.\n"};
    case Ending::Pruned: return {"pruned", "Gave up: nearly every config is pruned. Rule them out with --where.\n"};
    case Ending::Converged: return {"converged", "Stopped, as more trials are unlikely to find a faster config.\n"};
    case Ending::Interrupted: return {"interrupted", "Interrupted: these are the results so far.\n"};
    case Ending::Failed: return {"error", ""};
  }
  throw std::logic_error("unknown ending");
}

std::string verdict(const TuningResult& result) {
  if (result.dissenters) {
    return fmt::format(
        "No winner: {} the reference answer, which was made with {}. The kernel's text is wrong for one side or the "
        "other: mend it, or give the job expected outputs.",
        *result.dissenters == 1 ? "a config contradicts"
                                : fmt::format("{} configs agree with each other and not with", *result.dissenters),
        describe_config(result.reference_config));
  }
  if (result.board.count(Status::Ok) > 0) return {};
  const bool all_rejected = result.board.total() == 0 && result.ending == Ending::Complete;
  return all_rejected ? "No valid config: the rules reject them all." : "No valid config.";
}

std::string format_counts(const Scoreboard& board) {
  std::string text = fmt::format("{} ok", board.count(Status::Ok));
  for (const Status status : results::kStatuses) {
    if (status != Status::Ok && board.count(status) > 0) {
      text += fmt::format(", {} {}", board.count(status), to_string(status));
    }
  }
  if (board.twins() > 0) text += fmt::format("; {} gave the same code as another and took its outcome", board.twins());
  if (board.reused() > 0) text += fmt::format("; {} reused from the store", board.reused());
  return text;
}

std::string describe(const runner::DeviceInfo& device) {
  if (device.timing_method.empty()) return fmt::format("{} ({})", device.name, device.model);
  if (device.target.is_cuda()) return fmt::format("{} ({})", device.name, device_model(device));
  const int threads = device.target.processors;
  return fmt::format("{} ({}, {} thread{})", device.name, device_model(device), threads, threads == 1 ? "" : "s");
}

std::string describe(const results::Resources& resources) {
  const std::string spills = resources.spill_bytes == 0 ? "no" : fmt::format("{} bytes of", resources.spill_bytes);
  return fmt::format(
      "{} registers, {} spills and {:.4g} KiB of shared memory; an SM holds {} block{}, {:.0f}% occupancy",
      resources.registers, spills, static_cast<double>(resources.shared_bytes) / 1024, resources.resident_blocks,
      resources.resident_blocks == 1 ? "" : "s", 100 * resources.occupancy);
}

std::string describe_config(const Arguments& config) {
  return config.empty() ? "the kernel's defaults" : tuner::describe(config);
}

std::string describe_problem(const Plan& plan) {
  return fmt::format("{}:{}{}{}", plan.kernel.path(), plan.kernel.name(), plan.problem.empty() ? "" : " with ",
                     tuner::describe(plan.problem));
}

std::string summary_text(const Plan& plan, const runner::DeviceInfo& device, const TuningResult& result) {
  const results::Answer& answer = result.board.answer();
  std::string text = fmt::format("{}\non {}\n\n", describe_problem(plan), describe(device));
  if (!result.ranking.empty()) text += table(plan, result) + "\n" + counters_table(result) + final_text(result);
  text += resources_text(result);
  if (const std::string sentence = verdict(result); !sentence.empty()) {
    text += sentence + "\n";
  } else if (plan.data.expected.empty()) {
    text += fmt::format("Results are {}: they match the reference answer made with {}.\n", answer.basis,
                        describe_config(result.reference_config));
  } else {
    text += fmt::format("Results are {}.\n", answer.basis);
  }
  if (const Failures sampled = result.board.sampled(); sampled.count > 0) {
    text += fmt::format(
        "The problem is too large to emulate whole: {} of the configs ran only a sample of their blocks, such as {} "
        "with {}. A few missing stores could pass unseen.\n",
        sampled.count, sampled.message, describe_config(sampled.example));
  }
  for (const std::string& name : result.scratch) {
    text += fmt::format("'{}' is not compared: it is a scratch tensor, whose shape depends on the config.\n", name);
  }
  for (const std::string& doubt : result.surroundings.doubts()) text += fmt::format("warning: {}\n", doubt);
  text += prefixed_lines(answer.warnings, "warning: ", INT_MAX) + words_for(result.ending).second;
  return text + fmt::format("Trials: {}\n", format_counts(result.board)) + failures_text(result.board);
}

}  // namespace tw::tuner::cli
