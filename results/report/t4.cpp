// The Open Autotuning Results Schema, version 1.0.0, which Kernel Tuner and KTT share.

#include "results/report/report.h"
#include "results/report/trial_table.h"
#include "results/report/wording.h"

namespace tw::results {
namespace {

const char* invalidity_of(const TrialLine& trial) {
  switch (trial.status) {
    case Status::Ok: return trial.disputed ? "correctness" : "correct";
    case Status::Pruned: return "constraints";
    case Status::CompileError: return "compile";
    case Status::Wrong: return "correctness";
    case Status::Crashed: return "runtime";
    case Status::Timeout: return "timeout";
  }
  throw std::logic_error("unknown status");
}

Json task_of(const Campaign& campaign) {
  Json task = {{"tw.kernel", campaign.problem.kernel},
               {"tw.path", campaign.manifest.path},
               {"tw.device", describe_device(campaign.problem)},
               {"tw.timing", campaign.manifest.timing}};
  task.update(stored_json(campaign.problem.globals));
  task.update(stored_json(campaign.problem.arguments));
  return task;
}

Json t4_result(const TrialLine& trial, Json configuration) {
  Json times = {{"runtimes", Json::array()}};
  for (const double sample : trial.samples_us) times["runtimes"].push_back(figure(sample / 1e3));
  if (trial.cost) times["compilation_time"] = figure(trial.cost->build_seconds * 1e3);
  Json measurements = Json::array();
  const bool is_correct = trial.time_us && !trial.disputed;
  if (is_correct) measurements.push_back({{"name", "time"}, {"value", figure(*trial.time_us / 1e3)}, {"unit", "ms"}});
  return {{"timestamp", trial.created},
          {"configuration", std::move(configuration)},
          {"times", std::move(times)},
          {"invalidity", invalidity_of(trial)},
          {"correctness", is_correct ? 1 : 0},
          {"measurements", std::move(measurements)},
          {"objectives", {"time"}}};
}

}  // namespace

std::string t4_report(const std::vector<Campaign>& campaigns) {
  // A file is one space, so what differs among the problems becomes part of each configuration.
  Json shared = campaigns.empty() ? Json::object() : task_of(campaigns[0]);
  for (const Campaign& campaign : campaigns) {
    const Json task = task_of(campaign);
    for (auto member = shared.begin(); member != shared.end();) {
      member = task.contains(member.key()) && task[member.key()] == *member ? std::next(member) : shared.erase(member);
    }
  }
  std::string results;
  for (const Campaign& campaign : campaigns) {
    Json own = task_of(campaign);
    for (const auto& [name, value] : shared.items()) own.erase(name);
    for (const TrialLine& trial : campaign.trials) {
      if (!trial.current) continue;
      Json configuration = own;
      configuration.update(stored_json(trial.config));
      results += (results.empty() ? "\n" : ",\n") + compact(t4_result(trial, std::move(configuration)));
    }
  }
  const Json metadata = {{"timeunit", "milliseconds"}, {"problem", shared}};
  return R"({"schema_version":"1.0.0","metadata":)" + compact(metadata) + R"(,"results":[)" + results + "\n]}\n";
}

}  // namespace tw::results
