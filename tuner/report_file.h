#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/evidence.h"
#include "tuner/json.h"

// The parts of a JSON report that it takes to run it again.
namespace tw::tuner {

struct ReportedConfig {
  Arguments config;
  std::vector<double> rounds_us;
};

struct ReportedProblem {
  std::string title;
  int threads = 0;
  std::string timing;
  std::string job;  ///< With the baseline that was measured. Empty if the report has no manifest for it.
  std::vector<results::Attachment> files;
  std::map<std::string, std::string> environment;
  std::string code;
  results::Readings conditions;
  std::optional<ReportedConfig> winner;
  std::optional<ReportedConfig> median;
  std::vector<double> bench_us;
  std::string baseline;
  std::vector<double> baseline_us;
  std::vector<std::pair<Arguments, std::string>> failures;  ///< Each cause's example, and its status.
};

/// Throws Error if the file is no report, is damaged or is from a later release.
std::vector<ReportedProblem> read_report(const std::string& path);

/// Writes the problem's files and its job under `folder`, and gives the job's path. A file that the report lacks is
/// looked for beside `report` and where it once was. Failing that, the job goes without it, and `missing` gets its
/// name. Throws Error, as for a job that names any other file.
std::string unpack(const ReportedProblem& problem, const std::filesystem::path& report,
                   const std::filesystem::path& folder, std::vector<std::string>& missing);

}  // namespace tw::tuner
