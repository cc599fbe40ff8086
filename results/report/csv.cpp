#include <set>

#include "results/report/report.h"
#include "results/report/trial_table.h"

namespace tw::results {
namespace {

/// A spreadsheet would run a text that starts like a formula, so that gets an apostrophe.
std::string csv_cell(const Json& value) {
  if (value.is_null()) return {};
  if (value.is_number() || value.is_boolean()) return value.dump();
  std::string text = value.is_string() ? value.get<std::string>() : compact(value);
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string_view::npos)
    text.insert(0, "'");
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string csv_cells(const Json::array_t& values) {
  std::string text;
  for (const Json& value : values) text += csv_cell(value) + ',';
  return text;
}

Json fixed_values(const Problem& problem) {
  Json values = stored_json(problem.globals);
  values.update(stored_json(problem.arguments));
  return values;
}

}  // namespace

std::string csv_report(const std::vector<Campaign>& campaigns) {
  const std::vector<TrialTable> tables(campaigns.begin(), campaigns.end());
  std::set<std::string> fixed;
  std::set<std::string> searched;
  for (size_t index = 0; index < campaigns.size(); ++index) {
    const Json values = fixed_values(campaigns[index].problem);
    for (const auto& [name, value] : values.items()) fixed.insert(name);
    searched.insert(tables[index].parameters().begin(), tables[index].parameters().end());
  }
  std::string text = "kernel,path,device,threads,timing,";
  for (const std::string& name : fixed) text += csv_cell("problem." + name) + ',';
  for (const std::string& name : searched) text += csv_cell("config." + name) + ',';
  text +=
      "status,time_us,spread,winner,current,baseline,speedup,registers,build_seconds,run_seconds,reason,message\r\n";

  for (size_t index = 0; index < campaigns.size(); ++index) {
    const Campaign& campaign = campaigns[index];
    const Problem& problem = campaign.problem;
    std::string start =
        csv_cells({problem.kernel, campaign.manifest.path, problem.device, problem.threads, campaign.manifest.timing});
    Json values = fixed_values(problem);
    for (const std::string& name : fixed) start += csv_cell(values[name]) + ',';
    for (size_t row = 0; row < campaign.trials.size(); ++row) {
      const TrialLine& trial = campaign.trials[row];
      text += start;
      for (const std::string& name : searched) text += csv_cell(tables[index].value(row, name)) + ',';
      const bool won = trial.current && campaign.winner && campaign.winner->config == trial.config;
      const Rematch* rematch =
          won && campaign.rematch && !campaign.rematch->baseline_rounds_us.empty() ? &*campaign.rematch : nullptr;
      text += csv_cells({to_string(trial.status), figure(trial.time_us), figure(trial.spread), won, trial.current,
                         rematch ? rematch->baseline : "",
                         rematch ? figure(median(speedups(rematch->rounds_us, rematch->baseline_rounds_us))) : Json(),
                         trial.registers ? Json(static_cast<int64_t>(*trial.registers)) : Json(),
                         trial.cost ? figure(trial.cost->build_seconds) : Json(),
                         trial.cost ? figure(trial.cost->run_seconds) : Json(), cause_of(trial)});
      text += csv_cell(trial.message.substr(0, trial.message.find('\n'))) + "\r\n";
    }
  }
  return text;
}

}  // namespace tw::results
