#include "results/report/document.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "results/report/roofline.h"
#include "results/report/trial_table.h"
#include "results/report/wording.h"
#include "results/significance.h"

namespace tw::results {
namespace {

Json figures(const std::vector<double>& values) {
  Json list = Json::array();
  for (const double value : values) list.push_back(figure(value));
  return list;
}

Json interval_json(const std::vector<double>& rounds) {
  const auto interval = interval_of(rounds);
  return interval ? figures({interval->first, interval->second}) : Json();
}

Json timing_json(const std::vector<double>& rounds_us) {
  return {{"time_us", figure(median(rounds_us))},
          {"interval_us", interval_json(rounds_us)},
          {"rounds_us", figures(rounds_us)}};
}

/// The median of each reading.
Json typical_json(const std::vector<Readings>& rounds) {
  std::map<std::string, std::vector<double>> by_name;
  for (const Readings& round : rounds) {
    for (const auto& [name, value] : round) by_name[name].push_back(value);
  }
  Json object = Json::object();
  for (const auto& [name, values] : by_name) object[name] = figure(median(values));
  return object;
}

Json resources_json(const std::optional<Resources>& resources) {
  if (!resources) return nullptr;
  return {{"registers", resources->registers},
          {"spill_bytes", resources->spill_bytes},
          {"stack_bytes", resources->stack_bytes},
          {"shared_bytes", resources->shared_bytes},
          {"resident_blocks", resources->resident_blocks},
          {"occupancy", figure(resources->occupancy)}};
}

/// " +-1.2%", if the rounds are enough to tell.
std::string margin_text(const std::vector<double>& rounds) {
  const auto interval = interval_of(rounds);
  if (!interval) return {};
  const double factor = interval->second / median(rounds);
  if (factor > 1.25) return fmt::format(" (within a factor of {:.2g})", factor);
  return fmt::format(" ±{:.1f}%", std::max(100 * (factor - 1), 0.1));
}

/// How the winner stands to the other finalists, whose ties go to `ties`.
std::string standing_text(const Campaign& campaign, Json& ties) {
  const Outcome& outcome = campaign.winner->outcome;
  if (outcome.final.empty()) return "no final: its first time may be luck";
  const std::vector<double> rounds = round_medians(outcome);
  std::optional<double> lead;
  for (const Trial& rival : campaign.rivals) {
    const std::vector<double> others = round_medians(rival.outcome);
    if (others.size() != rounds.size() || rounds.size() < 2) continue;
    const Difference difference = compare_rounds(rounds, others);
    if (!difference.is_claimed() || difference.log_ratio < 0) ties.push_back(stored_json(rival.config));
    lead = std::min(lead.value_or(HUGE_VAL), difference.log_ratio);
  }
  if (!ties.empty()) return fmt::format("ties with {} in {} rounds", ties.size(), rounds.size());
  if (!lead) return fmt::format("no close rival; {} rounds", rounds.size());
  return fmt::format("leads by {:.1f}% in {} rounds", 100 * std::expm1(*lead), rounds.size());
}

std::string verdict_text(const Campaign& campaign) {
  const auto count = [&](auto holds) {
    return std::ranges::count_if(campaign.trials,
                                 [&](const TrialLine& trial) { return trial.current && holds(trial); });
  };
  if (count([](const TrialLine& trial) { return trial.disputed; }) > 0) {
    return "No winner: the configs disagree with the reference answer. Mend the kernel, or give expected outputs.";
  }
  const auto tried = count([](const TrialLine& /*trial*/) { return true; });
  if (tried == 0) return "No winner: no config was tried. The run was cut short, or the rules reject them all.";
  return fmt::format("No winner: {}.",
                     tried == 1 ? "the only config failed" : fmt::format("none of {} configs passed", tried));
}

std::string effects_note(size_t timed) {
  constexpr size_t kFewTrials = 20;
  return fmt::format(
      "From {} timed configs{}. A guided search tries fast ones more often, so these describe what was tried, and not "
      "the whole space.",
      timed, timed < kFewTrials ? ", which are few: parameters that changed together each get the credit" : "");
}

class Writer {
 public:
  explicit Writer(const Attachments& attachments) : attachments_(attachments) {}

  Json run(const std::vector<Campaign>& campaigns) && {
    Json problems = Json::array();
    size_t trials = 0;
    for (const Campaign& campaign : campaigns) {
      problems.push_back(problem_json(campaign));
      trials += campaign.trials.size();
    }
    Json document = {{"format", kReportFormat}, {"version", kReportVersion},     {"trials", trials},
                     {"problems", nullptr},     {"environments", environments_}, {"files", files_}};
    document["problems"] = std::move(problems);
    return document;
  }

 private:
  Json environment_number(const std::string& text) {
    if (text.empty()) return nullptr;
    const auto [known, is_new] = numbers_.emplace(text, environments_.size());
    if (is_new) environments_.push_back(stored_json(text));
    return known->second;
  }

  static Json contents_json(const std::string& bytes) {
    Json text = {{"text", bytes}};
    if (bytes.find('\0') == std::string::npos && Json::parse(compact(text)) == text) return text;
    const auto* first = reinterpret_cast<const unsigned char*>(bytes.data());
    return {{"hex", fmt::format("{:02x}", fmt::join(first, first + bytes.size(), ""))}};
  }

  Json files_json(const std::vector<Attachment>& files) {
    Json list = Json::array();
    for (const Attachment& file : files) {
      list.push_back({{"name", file.name}, {"path", file.path}, {"hash", file.hash}});
      if (files_.contains(file.hash)) continue;
      const std::optional<std::string> bytes = attachments_(file.hash);
      files_[file.hash] = bytes ? contents_json(*bytes) : Json();
    }
    return list;
  }

  static Json winner_json(const Campaign& campaign, Json& summary) {
    const Outcome& outcome = campaign.winner->outcome;
    const std::vector<double> rounds = round_medians(outcome);
    Json ties = Json::array();
    Json winner = {{"config", stored_json(campaign.winner->config)}};
    summary["config"] = winner["config"].empty() ? "the defaults" : describe_members(winner["config"]);
    summary["time"] = format_time(median(rounds)) + margin_text(rounds);
    summary["standing"] = standing_text(campaign, ties);
    const auto flops = static_cast<double>(outcome.answer.flops);
    winner.update(timing_json(rounds));
    winner.update({{"tflops", flops > 0 ? figure(flops / median(rounds) / 1e6) : Json()},
                   {"ties", ties},
                   {"checked", outcome.answer.basis},
                   {"warnings", outcome.answer.warnings},
                   {"code", campaign.winner->code},
                   {"resources", resources_json(outcome.resources)},
                   {"counters", typical_json({outcome.counters})},
                   {"conditions", typical_json(round_conditions(outcome))},
                   {"source", campaign.listing ? Json(campaign.listing->text) : Json()}});
    return winner;
  }

  Json bench_json(const Rematch& rematch, Json& summary) {
    Json bench = timing_json(rematch.rounds_us);
    bench.update({{"conditions", typical_json(rematch.conditions)},
                  {"environment", environment_number(rematch.environment)},
                  {"baseline", nullptr}});
    summary["baseline"] = rematch.baseline.empty() ? "none" : "none: " + rematch.baseline;
    if (rematch.baseline_rounds_us.empty()) return bench;
    const std::vector<double> ratios = speedups(rematch.rounds_us, rematch.baseline_rounds_us);
    Json baseline = {{"name", rematch.baseline}};
    baseline.update(timing_json(rematch.baseline_rounds_us));
    baseline.update({{"speedup", figure(median(ratios))},
                     {"speedup_interval", interval_json(ratios)},
                     {"job", stored_json(rematch.baseline_job)},
                     {"files", files_json(rematch.baseline_files)}});
    bench["baseline"] = baseline;
    summary["baseline"] = fmt::format("{:.2f}×{} of {}", median(ratios), margin_text(ratios), rematch.baseline);
    return bench;
  }

  Json problem_json(const Campaign& campaign) {
    const Problem& problem = campaign.problem;
    const Manifest& manifest = campaign.manifest;
    const TrialTable table(campaign);
    Json summary = {{"problem", describe_problem(problem)},
                    {"device", describe_device(problem)},
                    {"config", ""},
                    {"time", ""},
                    {"standing", ""},
                    {"baseline", campaign.winner ? "not measured" : ""},
                    {"median", ""}};
    if (!campaign.winner) summary["config"] = verdict_text(campaign);
    const Json winner = campaign.winner ? winner_json(campaign, summary) : Json();
    const Json bench = campaign.rematch ? bench_json(*campaign.rematch, summary) : Json();
    Json middle;
    if (campaign.winner && !table.timed().empty()) {
      const size_t index = table.timed()[table.timed().size() / 2];
      const TrialLine& trial = campaign.trials[index];
      const double speedup = *trial.time_us / time_us(campaign.winner->outcome).value();
      middle = {{"config", table.config(index)},
                {"time_us", figure(trial.time_us)},
                {"spread", figure(trial.spread)},
                {"speedup", figure(speedup)}};
      summary["median"] = fmt::format("{:.2f}× of {} timed", speedup, table.timed().size());
    }
    Json counts = Json::object();
    for (const Status status : kStatuses) {
      counts[std::string(to_string(status))] = std::ranges::count_if(
          campaign.trials, [&](const TrialLine& trial) { return trial.current && trial.status == status; });
    }
    Json result = {{"kernel", problem.kernel},
                   {"path", manifest.path},
                   {"problem", stored_json(problem.arguments)},
                   {"globals", stored_json(problem.globals)},
                   {"device", problem.device},
                   {"threads", problem.threads},
                   {"timing", manifest.timing},
                   {"summary", summary},
                   {"winner", winner},
                   {"median", middle},
                   {"bench", bench},
                   {"roofline", roofline_of(campaign)},
                   {"effects", table.effects()},
                   {"effects_note", effects_note(table.timed().size())},
                   {"counts", counts},
                   {"failures", table.failures()},
                   {"manifest",
                    {{"job", stored_json(manifest.job)},
                     {"files", files_json(manifest.files)},
                     {"environment", environment_number(manifest.environment)}}},
                   {"trials", nullptr}};
    result["trials"] = table.rows();
    return result;
  }

  const Attachments& attachments_;
  Json environments_ = Json::array();
  std::map<std::string, size_t> numbers_;
  std::map<std::string, Json> files_;
};

}  // namespace

Json report_document(const std::vector<Campaign>& campaigns, const Attachments& attachments) {
  return Writer(attachments).run(campaigns);
}

std::string json_report(const std::vector<Campaign>& campaigns, const Attachments& attachments) {
  return compact(report_document(campaigns, attachments)) + "\n";
}

}  // namespace tw::results
