#include <fmt/core.h>

#include "compiler/source/error.h"
#include "tuner/cli/batch.h"
#include "tuner/cli/columns.h"
#include "tuner/cli/console.h"
#include "tuner/cli/summary.h"
#include "tuner/reproduction.h"

namespace tw::tuner::cli {
namespace {

/// The report's kind of device, threads and caches, unless flags say otherwise.
std::unique_ptr<runner::Device> open_alike(const ReportedProblem& reported, const Flags& flags,
                                           runner::DeviceOptions& options) {
  if (options.threads == 0) options.threads = reported.threads;
  if (!options.cache && !reported.timing.empty()) {
    options.cache = reported.timing.find("warm") != std::string::npos ? runner::Cache::Warm : runner::Cache::Cold;
  }
  auto device = runner::open_device(flags.device != "auto" ? flags.device
                                    : reported.threads > 0 ? "cpu"
                                                           : "cuda",
                                    options);
  require_times(device->info(), "reproduce");
  return device;
}

std::string figure_text(const Figure& figure, double value) {
  if (figure.unit == "us") return format_time(value);
  return figure.unit.empty() ? fmt::format("{:g}", value) : fmt::format("{:.3f}x", value);
}

std::string reproduction_text(const Reproduction& result) {
  std::string text;
  if (result.discrepancies.empty()) text += "The environment is the same.\n";
  for (const auto& [name, reported, here] : result.discrepancies)
    text += fmt::format("{} differs:\n  reported  {}\n  here      {}\n", name, reported, here);
  std::vector<std::vector<std::string>> rows = {{"figure", "reported", "here", "change", ""}};
  for (const Figure& figure : result.figures) {
    rows.push_back({figure.name, figure_text(figure, figure.reported),
                    figure.here ? figure_text(figure, *figure.here) : "-",
                    figure.here ? fmt::format("{:+.1f}%", 100 * (*figure.here / figure.reported - 1)) : "-",
                    (figure.holds ? "holds" : "DOES NOT HOLD") + (figure.note.empty() ? "" : ": " + figure.note)});
  }
  return text + (result.figures.empty() ? "It has no figure to check.\n" : in_columns(rows));
}

Literal::Dict reproduction_json(const Reproduction& result) {
  Literal::List differences;
  for (const auto& [name, reported, here] : result.discrepancies) {
    differences.push_back({Literal::Dict{{"name", {name}}, {"reported", {reported}}, {"here", {here}}}});
  }
  Literal::List figures;
  for (const auto& [name, unit, reported, here, holds, note] : result.figures) {
    figures.push_back({Literal::Dict{{"name", {name}},
                                     {"unit", {unit}},
                                     {"reported", {reported}},
                                     {"here", here ? Literal{*here} : Literal()},
                                     {"holds", {holds}},
                                     {"note", {note}}}});
  }
  return {{"differences", {differences}}, {"figures", {figures}}};
}

}  // namespace

Reply run_reproduce(const Flags& flags) {
  const std::vector<ReportedProblem> problems = read_report(flags.operands.front());
  Reply reply;
  Literal::List results;
  int held = 0;
  int figures = 0;
  for (const ReportedProblem& problem : problems) {
    say("reproducing " + problem.title);
    reply.text += problem.title + "\n";
    Literal::Dict json = {{"problem", {problem.title}}};
    try {
      if (problem.job.empty())
        throw Error({}, "the report has no manifest for this problem", "tune it again, and write a new report");
      ReproductionOptions options{
          flags.operands.front(), flags.threshold, flags.retune, {.jobs = flags.jobs, .device = flags.device_options}};
      const auto device = open_alike(problem, flags, options.tuning.device);
      Stages stages;
      const Reproduction result = reproduce(problem, *device, options, stages);
      reply.text += reproduction_text(result) + "\n";
      std::ranges::move(reproduction_json(result), std::back_inserter(json));
      figures += static_cast<int>(result.figures.size());
      held += static_cast<int>(std::ranges::count(result.figures, true, &Figure::holds));
    } catch (const Error& error) {
      if (problems.size() == 1) throw;
      say(error.what());
      reply.text += "It could not run: " + error.cause() + "\n\n";
      json.push_back({"error", {std::string(error.what())}});
      reply.exit = Exit::BadInput;
    }
    results.push_back({json});
  }
  if (held < figures) reply.exit = std::max(reply.exit, Exit::No);
  reply.text += problems.empty() ? "The report is empty.\n"
                                 : fmt::format("{} of {} figures hold within the noise, or within {:g}%.\n", held,
                                               figures, 100 * flags.threshold);
  reply.json = {{"holds", {reply.exit == Exit::Done}}, {"results", {results}}};
  return reply;
}

}  // namespace tw::tuner::cli
