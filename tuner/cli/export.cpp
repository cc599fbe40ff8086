#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "deploy/bundle.h"
#include "runner/cpu/host.h"
#include "tuner/cli/columns.h"
#include "tuner/cli/offline.h"
#include "tuner/cli/store_access.h"
#include "tuner/cli/summary.h"
#include "tuner/csv.h"
#include "tuner/export/table_text.h"
#include "tuner/identity.h"

namespace tw::tuner::cli {
namespace {

std::string export_format(const Flags& flags) {
  if (flags.output_file.value_or("").empty())
    throw Error({}, "there is no file to export to", "name one, such as -o kernels.twb");
  const std::string ending = lower_case(std::filesystem::path(*flags.output_file).extension());
  const bool is_header = ending == ".h" || ending == ".hpp" || ending == ".hh" || ending == ".cuh";
  std::string format = lower_case(flags.format.value_or(ending == ".json" ? "json" : is_header ? "header" : "bundle"));
  if (format != "bundle" && format != "json" && format != "header") {
    throw Error({}, fmt::format("unknown format '{}'", *flags.format), "--format takes bundle, json or header");
  }
  return format;
}

/// Opens each kind of device once.
class Devices {
 public:
  explicit Devices(const Flags& flags) : flags_(flags) {}

  const runner::Device* operator()(const results::Problem& problem) {
    const auto [known, is_new] = opened_.try_emplace({problem.device, problem.threads});
    if (is_new) known->second = open_like(problem);
    return known->second.get();
  }

 private:
  std::unique_ptr<runner::Device> open_like(const results::Problem& problem) const {
    runner::DeviceOptions options = flags_.device_options;
    options.threads = problem.threads;
    std::vector<runner::DeviceInfo> devices = {runner::describe_cpu(problem.threads)};
    if (problem.threads == 0) devices = runner::list_devices(options).devices;
    for (const runner::DeviceInfo& info : devices) {
      const bool is_allowed =
          !flags_.device.starts_with("cuda:") || flags_.device == "cuda:all" || flags_.device == info.name;
      if (is_allowed && device_model(info) == problem.device) return runner::open_device(info.name, options);
    }
    return nullptr;
  }

  const Flags& flags_;
  std::map<std::pair<std::string, int>, std::unique_ptr<runner::Device>> opened_;
};

std::vector<results::Campaign> chosen_campaigns(const results::Store& store, const Flags& flags) {
  if (flags.device != "auto" && flags.device != "cpu" && !flags.device.starts_with("cuda")) {
    throw Error({}, fmt::format("the device '{}' has no winners to export", flags.device), "use auto, cpu or cuda");
  }
  std::vector<results::Campaign> campaigns = store.campaigns(survey_of(flags, results::Survey::Detail::Trials));
  std::erase_if(campaigns, [&](const results::Campaign& campaign) {
    const int threads = campaign.problem.threads;
    if (flags.device != "auto" && (flags.device == "cpu") != (threads > 0)) return true;
    return threads > 0 && flags.device_options.threads > 0 && threads != flags.device_options.threads;
  });
  return campaigns;
}

/// A server that reloads meanwhile sees the old file or the new one.
void replace_file(const std::string& path, const std::string& contents) {
  namespace fs = std::filesystem;
  std::error_code failure;
  if (fs::exists(path, failure) && !fs::is_regular_file(path, failure)) return write_file(path, contents);
  const std::string target = fs::weakly_canonical(path, failure);
  const std::string draft = fmt::format("{}.{}.part", target, getpid());
  try {
    write_file(draft, contents);
    fs::rename(draft, target);
  } catch (const std::exception&) {
    const std::string cause = std::generic_category().message(errno);
    fs::remove(draft, failure);
    throw Error({}, fmt::format("cannot write {}: {}", path, cause));
  }
}

std::string bundle_of(const Shipment& shipment) {
  std::vector<deploy::Tuned> problems;
  for (const Shipment::Item& item : shipment.items) problems.push_back(item.tuned);
  return deploy::bundle_bytes(deploy::make_tables(problems), shipment.programs);
}

std::string ranges_text(const DynamicSizes& sizes) {
  std::vector<std::string> ranges;
  for (const auto& [name, size] : sizes) {
    ranges.push_back(fmt::format("{}={}..{}{}", name, size.low, size.high,
                                 size.multiple > 1 ? fmt::format(" by {}", size.multiple) : ""));
  }
  return fmt::format("{}", fmt::join(ranges, " "));
}

Reply reply_of(const Shipment& shipment, const Flags& flags, const std::string& format) {
  std::vector<std::vector<std::string>> rows = {
      {"kernel", "threads", "problem", "config", "time", "slowdown", "dynamic"}};
  Literal::List entries;
  std::set<std::string> configs;
  double log_sum = 0;
  double worst = 0;
  for (const auto& [tuned, slowdown, dynamic] : shipment.items) {
    const deploy::Option& option = tuned.advice.options.front();
    rows.push_back({tuned.origin.kernel, tuned.origin.threads > 0 ? std::to_string(tuned.origin.threads) : "",
                    tuner::describe(arguments_from_json(tuned.arguments, "a problem")),
                    describe_config(arguments_from_json(option.config, "a config")), format_time(option.time_us),
                    slowdown == 1 ? "" : fmt::format("{:.3f}", slowdown), ranges_text(dynamic)});
    Literal::Dict entry = entry_json(tuned);
    entry.insert(entry.end(),
                 {{"slowdown", {slowdown}}, {"dynamic", to_literal(dynamic)}, {"launches", {option.program >= 0}}});
    entries.push_back({entry});
    configs.insert(tuned.origin.kernel + option.config);
    log_sum += std::log(slowdown);
    worst = std::max(worst, slowdown);
  }
  const double mean = std::exp(log_sum / static_cast<double>(entries.size()));
  const auto counted = [](size_t count, const char* one, const char* many) {
    return fmt::format("{} {}", count, count == 1 ? one : many);
  };
  std::string text =
      in_columns(rows) +
      fmt::format("wrote {}: {}, {}{}\n", *flags.output_file, counted(entries.size(), "problem", "problems"),
                  counted(configs.size(), "config", "configs"),
                  format == "bundle" ? ", " + counted(shipment.programs.size(), "binary", "binaries") : "");
  if (flags.most_configs) {
    text += fmt::format(
        "Against each problem's own winner, the slowdown is {:.3f} as a geometric mean, and {:.3f} at worst.\n", mean,
        worst);
  }
  return {.json = {{"file", {*flags.output_file}},
                   {"format", {format}},
                   {"entries", {entries}},
                   {"configs", {std::ssize(configs)}},
                   {"binaries", {std::ssize(shipment.programs)}},
                   {"slowdown", {Literal::Dict{{"mean", {mean}}, {"worst", {worst}}}}}},
          .text = text};
}

void require_known_dynamic(const Shipment& shipment, const DynamicSizes& sizes) {
  for (const auto& size : sizes) {
    const auto has_it = [&](const Shipment::Item& item) {
      return std::ranges::count(item.tuned.advice.sizes, size.first) > 0;
    };
    if (std::ranges::none_of(shipment.items, has_it))
      throw Error({}, fmt::format("no exported problem has the size '{}'", size.first));
  }
}

}  // namespace

Reply run_export(const Flags& flags) {
  const std::string format = export_format(flags);
  require_expendable(*flags.output_file);
  const results::Store store = open_named_store(flags.store, flags);
  Devices devices(flags);
  Stages stages;
  const ExportOptions options{flags.device_options, flags.settings.dynamic, flags.settings.pass_configs,
                              flags.most_configs, format == "bundle"};
  const Shipment shipment = make_shipment(store, chosen_campaigns(store, flags), std::ref(devices), options, stages);
  Literal::List left_out;
  for (const std::string& reason : shipment.left_out) {
    say_warning("left out " + reason);
    left_out.push_back({reason});
  }
  Reply reply;
  if (shipment.items.empty()) {
    const std::string message =
        fmt::format("{} has no winner to export, so {} is not written", flags.store, *flags.output_file);
    say(message);
    reply.json = {{"error", {message}}};
  } else {
    require_known_dynamic(shipment, options.dynamic);
    replace_file(*flags.output_file, format == "json"     ? json_table(shipment)
                                     : format == "header" ? header_table(shipment)
                                                          : bundle_of(shipment));
    reply = reply_of(shipment, flags, format);
  }
  reply.json.insert(reply.json.end(), {{"left_out", {left_out}}, {"whole", {left_out.empty() && shipment.is_whole}}});
  if (shipment.items.empty() || !left_out.empty() || !shipment.is_whole) reply.exit = Exit::No;
  return reply;
}

}  // namespace tw::tuner::cli
