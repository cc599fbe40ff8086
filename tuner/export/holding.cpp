#include "tuner/export/holding.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "deploy/contents.h"
#include "tuner/contest.h"
#include "tuner/identity.h"
#include "tuner/manifest.h"
#include "tuner/report_file.h"

namespace tw::tuner {
namespace {

std::vector<TimedConfig> ranking_of(const results::Campaign& campaign) {
  const auto config_of = [](const std::string& text) { return arguments_from_json(text, "a config in the store"); };
  std::vector<TimedConfig> ranking;
  for (const results::TrialLine& line : campaign.trials) {
    if (!line.current || line.disputed || !line.time_us || line.config == campaign.winner->config) continue;
    ranking.push_back({config_of(line.config), *line.time_us});
  }
  std::ranges::stable_sort(ranking, {}, &TimedConfig::time_us);
  ranking.insert(ranking.begin(), {config_of(campaign.winner->config), time_us(campaign.winner->outcome).value()});
  return ranking;
}

}  // namespace

std::string problem_title(const std::string& kernel, const Arguments& problem) {
  return kernel + (problem.empty() ? "" : " with " + describe(problem));
}

std::string Holding::title() const { return problem_title(plan.kernel.name(), plan.problem); }

Reviver::Reviver(const results::Store& store, const results::Campaign& latest)
    : store_(store), path_(latest.manifest.path) {
  std::error_code missing;
  if (std::filesystem::is_regular_file(path_, missing) || latest.manifest.files.empty()) return;
  path_ = std::filesystem::path(unpacked_job(latest)).parent_path() / latest.manifest.files.front().name;
}

std::string Reviver::unpacked_job(const results::Campaign& campaign) {
  Arguments job = arguments_from_json(campaign.manifest.job, "a job in the store");
  job["baseline"] = {"none"};
  ReportedProblem problem{.job = to_json(to_literal(job)), .files = campaign.manifest.files};
  for (results::Attachment& file : problem.files) file.bytes = store_.attachment(file.hash);
  std::vector<std::string> missing;
  return unpack(problem, {}, fmt::format("{}/{}", folder_.path(), unpacked_++), missing);
}

void Reviver::revive(const results::Campaign& campaign, const runner::Device& device, const ExportOptions& options,
                     std::list<Holding>& holdings) {
  const Target& target = device.info().target;
  const results::Trial& winner = *campaign.winner;
  std::vector<TimedConfig> ranking = ranking_of(campaign);
  Job job;
  if (campaign.manifest.job.empty()) {
    job.problems = {arguments_from_json(campaign.problem.arguments, "arguments in the store")};
    job.settings.globals = arguments_from_json(campaign.problem.globals, "globals in the store");
    for (const auto& [name, value] : ranking.front().config) job.settings.space.push_back({name, {value}});
  } else {
    job = read_job(unpacked_job(campaign), target);
  }
  job.kernel = path_ + ":" + campaign.problem.kernel;
  job.kernel_place = {};
  job.argument_places.clear();
  job.settings.pass_configs = merged(std::move(job.settings.pass_configs), options.pass_configs);
  job.settings.pass_configs[language::kEnableDumpIr] = {false};
  const Arguments known = merged(open_kernel(job).defaults(target), job.problems.front());
  for (const auto& [name, size] : options.dynamic) {
    if (known.contains(name)) job.settings.dynamic[name] = size;
  }
  Plan plan = make_plans(job, device, options.device.interruption).at(0);
  const CompiledKernel compiled = generate_winner(plan, device, ranking.front().config);
  const std::string code = code_hash(compiled);
  if (code != winner.code && compiled.traced.source != winner.source) {
    if (std::error_code missing;
        campaign.manifest.path != path_ && std::filesystem::exists(campaign.manifest.path, missing)) {
      throw Error({}, fmt::format("it is of {}, and {} has a later kernel of that name", campaign.manifest.path, path_),
                  "rename one file, or keep them in two stores");
    }
    throw Error({}, fmt::format("it was tuned before an edit of {}", campaign.manifest.path), "tune it again");
  }

  Holding& holding = holdings.emplace_back(std::move(job), std::move(plan), target, std::move(ranking));
  holding.is_proven = hash_of({setting_hash(device, holding.plan.data_hash), code}) == winner.outcome.key;
  holding.tuned = deploy::tuned_of(campaign);
  holding.tuned.origin.file = std::filesystem::path(path_).filename();
  holding.tuned.origin.hashes = deploy::hashes_of(attachments_of(holding.plan.kernel, "kernel"));
  holding.tuned.advice = holding.advisor.advise(holding.ranking);
}

}  // namespace tw::tuner
