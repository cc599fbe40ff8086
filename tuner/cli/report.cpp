#include "results/report/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/source/error.h"
#include "tuner/cli/offline.h"
#include "tuner/cli/store_access.h"
#include "tuner/csv.h"

namespace tw::tuner::cli {
namespace {

std::string report_format(const Flags& flags) {
  const std::string name = lower_case(flags.output_file.value_or(""));
  std::string format = flags.json ? "json" : "md";
  if (flags.output_file) format = name.ends_with("t4.json") ? "t4" : name.substr(name.rfind('.') + 1);
  if (flags.format) format = lower_case(*flags.format);
  if (format == "htm") format = "html";
  if (format == "markdown") format = "md";
  const std::vector<std::string> formats = {"html", "md", "csv", "json", "t4"};
  if (std::ranges::count(formats, format) == 0) {
    throw Error({},
                flags.format ? fmt::format("unknown format '{}'", *flags.format)
                             : fmt::format("cannot tell a format from the name '{}'", *flags.output_file),
                "end the name in .html, .md, .csv, .json or .t4.json, or give --format html, md, csv, json or t4");
  }
  if (flags.json && !flags.output_file && format != "json" && format != "t4") {
    throw Error({}, fmt::format("--json cannot print a report in {}", format), "name a file for it with -o");
  }
  return format;
}

}  // namespace

Reply run_report(const Flags& flags) {
  const std::string format = report_format(flags);
  if (flags.output_file) require_expendable(*flags.output_file);
  const auto store = results::Store::open_existing(flags.store, store_options(flags));
  const auto detail = format == "t4" ? results::Survey::Detail::Samples : results::Survey::Detail::Trials;
  const auto campaigns = store ? store->campaigns(survey_of(flags, detail)) : std::vector<results::Campaign>();
  if (!store) {
    say_warning(fmt::format("there is no store {} yet", flags.store));
  } else if (campaigns.empty()) {
    say_warning(fmt::format("{} has no trials{}", flags.store,
                            flags.kernel || !flags.fixed.empty() ? " of such a kernel and problem" : ""));
  }
  const auto attachments = [&](const std::string& hash) { return store->attachment(hash); };
  std::string text;
  if (format == "html") text = results::html_report(campaigns, attachments);
  if (format == "md") text = results::markdown_report(campaigns);
  if (format == "csv") text = results::csv_report(campaigns);
  if (format == "json") text = results::json_report(campaigns, attachments);
  if (format == "t4") text = results::t4_report(campaigns);
  if (format == "html" && !results::has_charts())
    say_warning("this build has no Chart.js, so the report has no charts");
  if (!flags.output_file) return {.text = std::move(text), .silent = true};

  write_file(*flags.output_file, text);
  int64_t trials = 0;
  for (const results::Campaign& campaign : campaigns) trials += std::ssize(campaign.trials);
  return {.json = {{"file", {*flags.output_file}},
                   {"format", {format}},
                   {"problems", {std::ssize(campaigns)}},
                   {"trials", {trials}}},
          .text = fmt::format("wrote {}: {} problem{}, {} trial{}\n", *flags.output_file, campaigns.size(),
                              campaigns.size() == 1 ? "" : "s", trials, trials == 1 ? "" : "s")};
}

}  // namespace tw::tuner::cli
