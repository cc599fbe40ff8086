#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "tuner/cli/summary.h"
#include "tuner/json.h"

namespace tw::tuner::cli {
namespace {

Literal failures_json(const Scoreboard& board) {
  Literal::List list;
  for (const Failures& group : board.failures()) {
    list.push_back({Literal::Dict{{"status", {std::string(to_string(group.status))}},
                                  {"reason", {group.reason}},
                                  {"count", {group.count}},
                                  {"config", to_literal(group.example)},
                                  {"message", {group.message}}}});
  }
  return {std::move(list)};
}

Literal all_resources_json(const Scoreboard& board) {
  Literal::List list;
  for (const auto& [config, resources] : board.resources()) {
    list.push_back({Literal::Dict{{"config", to_literal(config)}, {"resources", resources_json(resources)}}});
  }
  return {std::move(list)};
}

Literal text_or_null(const std::string& text) { return text.empty() ? Literal() : Literal{text}; }

}  // namespace

Literal::Dict timing_json(const Arguments& config, double time_us, double spread, int64_t flops) {
  return {{"config", to_literal(config)},
          {"time_us", {time_us}},
          {"spread", {spread}},
          {"tflops", flops > 0 ? Literal{tflops(flops, time_us)} : Literal()}};
}

Literal readings_json(const results::Readings& readings) {
  Literal::Dict entries;
  for (const auto& [name, value] : readings) entries.push_back({name, {value}});
  return entries.empty() ? Literal() : Literal{entries};
}

Literal resources_json(const std::optional<results::Resources>& resources) {
  if (!resources) return {};
  return {Literal::Dict{{"registers", {resources->registers}},
                        {"spill_bytes", {resources->spill_bytes}},
                        {"stack_bytes", {resources->stack_bytes}},
                        {"shared_bytes", {resources->shared_bytes}},
                        {"resident_blocks", {resources->resident_blocks}},
                        {"occupancy", {resources->occupancy}}}};
}

Literal summary_json(const Plan& plan, const runner::DeviceInfo& device, const TuningResult& result) {
  const results::Answer& answer = result.board.answer();
  Literal::List top;
  for (size_t rank = 0; rank < std::min(kSummaryRows, result.ranking.size()); ++rank) {
    const Standing& standing = result.ranking[rank];
    Literal::Dict entry = timing_json(standing.config, standing.time_us, standing.spread, answer.flops);
    entry.emplace_back("resources", resources_json(standing.resources));
    entry.insert(
        entry.end(),
        {{"rounds", {standing.rounds}}, {"tie", {standing.tie}}, {"counters", readings_json(standing.counters)}});
    top.push_back({std::move(entry)});
  }
  Literal::List ties;
  for (const Standing& standing : result.ranking) {
    if (standing.tie) ties.push_back(to_literal(standing.config));
  }
  Literal::Dict stations;
  for (const auto& [name, programs] : result.stations) stations.push_back({name, {programs}});
  const std::optional<double> drift = result.surroundings.drift();
  Literal::List doubts;
  for (const std::string& doubt : result.surroundings.doubts()) doubts.push_back({doubt});
  Literal::Dict counts;
  for (const results::Status status : results::kStatuses) {
    counts.emplace_back(to_string(status), Literal{result.board.count(status)});
  }
  Literal::List scratch;
  for (const std::string& name : result.scratch) scratch.push_back({name});
  std::string warnings = answer.warnings;
  if (const auto warning = undescribed_warning(plan)) warnings += (warnings.empty() ? "" : "\n") + warning->cause;
  return {
      Literal::Dict{{"kernel", {plan.kernel.path() + ":" + plan.kernel.name()}},
                    {"problem", to_literal(plan.problem)},
                    {"device", {device.name}},
                    {"model", {device.model}},
                    {"best", top.empty() ? Literal() : top.front()},
                    {"counts", {counts}},
                    {"reused", {result.board.reused()}},
                    {"programs", {result.board.programs()}},
                    {"strategy", {result.strategy}},
                    {"priors", {Literal::Dict{{"tasks", {result.priors.tasks}}, {"trials", {result.priors.trials}}}}},
                    {"sampled", {result.board.sampled().count}},
                    {"checked", text_or_null(answer.basis)},
                    {"warnings", text_or_null(warnings)},
                    {"scratch", {scratch}},
                    {"verdict", text_or_null(verdict(result))},
                    {"ending", {words_for(result.ending).first}},
                    {"top", {top}},
                    {"ties", {ties}},
                    {"timing", text_or_null(device.timing_method)},
                    {"drift", drift ? Literal{*drift} : Literal()},
                    {"doubts", {doubts}},
                    {"stations", {stations}},
                    {"built", all_resources_json(result.board)},
                    {"failures", failures_json(result.board)}}};
}

}  // namespace tw::tuner::cli
