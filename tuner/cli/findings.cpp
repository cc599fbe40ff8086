#include "tuner/cli/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "tuner/cli/console.h"

namespace tw::tuner::cli {

std::vector<std::string> FindingsReport::add(const Findings& findings, const std::string& config) {
  if (!findings.folder.empty()) folders_.insert(findings.folder);
  if (!findings.pass_times.empty()) ++timed_;
  // A config that a pass refuses has the times of the passes before it.
  for (size_t n = 0; n < findings.pass_times.size(); ++n) {
    if (n == times_.size()) times_.push_back({findings.pass_times[n].name});
    times_[n].seconds += findings.pass_times[n].seconds;
  }

  std::vector<std::string> texts;
  std::set<std::string> places;
  for (Warning warning : findings.warnings) {
    const std::string place =
        fmt::format("{}:{}:{}", warning.span->file->path, warning.span->line, warning.span->column);
    if (warned_.contains(place)) continue;
    places.insert(place);
    if (!config.empty()) warning.cause += ", with " + config;
    texts.push_back(to_string(warning));
  }
  warned_.merge(places);
  return texts;
}

std::vector<std::string> FindingsReport::conclusion() const {
  std::vector<std::string> lines;
  if (timed_ > 0) {
    lines.push_back(timed_ == 1 ? "time in each pass:" : fmt::format("time in each pass, over {} configs:", timed_));
    double total = 0;
    for (const passes::PassTime& pass : times_) total += pass.seconds;
    for (size_t n = 0; n < times_.size(); ++n) {
      lines.push_back(fmt::format("  {:02} {:<28}{:9.3f} ms {:5.1f}%", n + 1, times_[n].name, 1e3 * times_[n].seconds,
                                  100 * times_[n].seconds / total));
    }
    lines.push_back(fmt::format("     {:<28}{:9.3f} ms", "all passes", 1e3 * total));
  }
  if (folders_.size() == 1) lines.push_back("the IR is in " + *folders_.begin());
  if (folders_.size() > 1) {
    std::set<std::string> parents;
    for (const std::string& folder : folders_) parents.insert(std::filesystem::path(folder).parent_path());
    lines.push_back(fmt::format("the IR is in a folder for each config, under {}", fmt::join(parents, " and ")));
  }
  return lines;
}

void say_findings(const Findings& findings) {
  FindingsReport report;
  for (const std::string& warning : report.add(findings)) say(warning);
  for (const std::string& line : report.conclusion()) say(line);
}

}  // namespace tw::tuner::cli
