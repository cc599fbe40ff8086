#include "tuner/report_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <nlohmann/json.hpp>

#include "compiler/source/error.h"
#include "results/report/report.h"
#include "tuner/identity.h"

namespace tw::tuner {
namespace {

using ReportJson = nlohmann::ordered_json;

constexpr uintmax_t kMostReportBytes = uintmax_t{1} << 30;
constexpr int kDeepestReport = 64;
constexpr const char* kWriteOne = "tune report -o FILE.json writes one";

ReportJson parse_report(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::error_code unknown;
  if (!file || std::filesystem::is_directory(path, unknown)) {
    throw Error({}, fmt::format("cannot read {}: {}", path, std::generic_category().message(file ? EISDIR : errno)));
  }
  if (const uintmax_t bytes = std::filesystem::file_size(path, unknown); !unknown && bytes > kMostReportBytes) {
    throw Error({}, fmt::format("{} is larger than a report's limit of 1 GiB", path));
  }
  try {
    return ReportJson::parse(file, [&](int depth, ReportJson::parse_event_t /*event*/, const ReportJson& /*part*/) {
      if (depth > kDeepestReport) throw Error({}, fmt::format("{} is nested more than {} deep", path, kDeepestReport));
      return true;
    });
  } catch (const ReportJson::exception& error) {
    const std::string_view cause = error.what();
    throw Error({}, fmt::format("{} is not a JSON report: {:.200}", path, cause.substr(cause.find("] ") + 2)),
                kWriteOne);
  }
}

std::string bytes_of_hex(const std::string& hex) {
  std::string bytes(hex.size() / 2, '\0');
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::from_chars(&hex[2 * at], &hex[2 * at] + 2, reinterpret_cast<unsigned char&>(bytes[at]), 16);
  }
  return bytes;
}

void add_files(const ReportJson& list, const ReportJson& contents, std::vector<results::Attachment>& files) {
  for (const ReportJson& item : list) {
    results::Attachment& file =
        files.emplace_back(results::Attachment{item.at("name"), item.at("path"), item.at("hash")});
    const ReportJson& kept = contents.at(file.hash);
    if (!kept.is_null())
      file.bytes = kept.contains("hex") ? bytes_of_hex(kept.at("hex")) : kept.at("text").get<std::string>();
  }
}

std::vector<double> times_of(const ReportJson& list) {
  std::vector<double> times = list;
  if (times.empty() || std::ranges::min(times) <= 0)
    throw Error({}, "a list of times is empty, or has one that is not above 0");
  return times;
}

Arguments config_in(const ReportJson& holder) { return arguments_from_json(holder.at("config").dump(), "a config"); }

ReportedProblem reported_problem(const ReportJson& entry, const ReportJson& report) {
  ReportedProblem problem{
      .title = entry.at("summary").at("problem"), .threads = entry.at("threads"), .timing = entry.at("timing")};
  const ReportJson& manifest = entry.at("manifest");
  ReportJson job = manifest.at("job");
  if (job.is_null()) return problem;
  add_files(manifest.at("files"), report.at("files"), problem.files);
  report.at("environments").at(manifest.at("environment").get<size_t>()).get_to(problem.environment);
  if (const ReportJson& winner = entry.at("winner"); !winner.is_null()) {
    problem.winner = {config_in(winner), times_of(winner.at("rounds_us"))};
    problem.code = winner.at("code");
    winner.at("conditions").get_to(problem.conditions);
  }
  if (const ReportJson& middle = entry.at("median"); !middle.is_null()) {
    problem.median = {config_in(middle), times_of(ReportJson::array({middle.at("time_us")}))};
  }
  job["baseline"] = "none";
  if (const ReportJson& bench = entry.at("bench"); !bench.is_null()) {
    problem.bench_us = times_of(bench.at("rounds_us"));
    if (const ReportJson& baseline = bench.at("baseline"); !baseline.is_null()) {
      problem.baseline = baseline.at("name");
      problem.baseline_us = times_of(baseline.at("rounds_us"));
      job["baseline"] = baseline.at("job");
      add_files(baseline.at("files"), report.at("files"), problem.files);
    }
  }
  for (const ReportJson& failure : entry.at("failures"))
    problem.failures.emplace_back(config_in(failure), failure.at("status"));
  problem.job = job.dump(2);
  return problem;
}

void write_under(const std::filesystem::path& folder, const std::filesystem::path& name, const std::string& bytes) {
  if (name.is_absolute() || !name.has_filename() || std::ranges::count(name, "..") > 0) {
    throw Error({}, fmt::format("the report names the file '{}', which is outside its folder", name.string()));
  }
  std::error_code told_below;
  std::filesystem::create_directories((folder / name).parent_path(), told_below);
  if (!(std::ofstream(folder / name, std::ios::binary) << bytes << std::flush)) {
    throw Error({},
                fmt::format("cannot write {}: {}", (folder / name).string(), std::generic_category().message(errno)));
  }
}

std::optional<std::string> find_by_hash(const results::Attachment& file, const std::filesystem::path& report) {
  const std::filesystem::path once = file.path;
  for (const std::filesystem::path& place : {report.parent_path() / once.filename(), once}) {
    std::error_code unreadable;
    if (std::filesystem::is_regular_file(place, unreadable) && file_hash(place) == file.hash)
      return std::filesystem::absolute(place);
  }
  return std::nullopt;
}

}  // namespace

std::vector<ReportedProblem> read_report(const std::string& path) {
  const ReportJson report = parse_report(path);
  if (!report.contains("format") || report["format"] != results::kReportFormat) {
    throw Error({}, fmt::format("{} is not a Tilewright report", path), kWriteOne);
  }
  const auto damaged = [&](std::string_view cause) {
    return Error({}, fmt::format("the report {} is damaged: {:.200}", path, cause));
  };
  std::vector<ReportedProblem> problems;
  try {
    if (report.at("version").get<int>() <= results::kReportVersion) {
      for (const ReportJson& entry : report.at("problems")) problems.push_back(reported_problem(entry, report));
      return problems;
    }
  } catch (const ReportJson::exception& error) {
    throw damaged(std::string_view(error.what()).substr(std::string_view(error.what()).find("] ") + 2));
  } catch (const Error& error) {
    throw damaged(error.cause());
  }
  throw Error({}, fmt::format("the report {} is from a newer Tilewright: this one reads version {}", path,
                              results::kReportVersion));
}

std::string unpack(const ReportedProblem& problem, const std::filesystem::path& report,
                   const std::filesystem::path& folder, std::vector<std::string>& missing) {
  std::map<std::string, std::optional<std::string>> places;
  for (const results::Attachment& file : problem.files) {
    if (file.bytes) write_under(folder, file.name, *file.bytes);
    places[file.name] = file.bytes ? file.name : find_by_hash(file, report);
    if (!places[file.name]) missing.push_back(std::filesystem::path(file.path).filename());
  }
  const auto place_of = [&](const std::string& name) {
    if (!places.contains(name)) throw Error({}, fmt::format("the job names '{}', which is not in the report", name));
    return places.at(name);
  };
  ReportJson job = ReportJson::parse(problem.job);
  try {
    const ReportJson& baseline = job.at("baseline");
    for (const std::string kernel : {job.at("kernel"), baseline.is_object() ? baseline.at("kernel") : baseline}) {
      if (kernel.find('.') != std::string::npos) place_of(kernel.substr(0, kernel.rfind(':')));
    }
    if (!job.at("problems").is_array() || job["problems"].size() != 1)
      throw Error({}, "the report's job is not of one problem");
    job.erase("targets");
    for (const char* key : {"inputs", "expected"}) {
      for (const auto& [tensor, value] :
           ReportJson(job.value(key, ReportJson::object())).get<std::map<std::string, ReportJson>>()) {
        if (!value.is_string() && !value.contains("file")) continue;
        job[key].erase(tensor);
        if (const auto place = place_of(value.is_string() ? value : value["file"])) job[key][tensor] = *place;
      }
    }
  } catch (const ReportJson::exception& error) {
    throw Error({}, fmt::format("the report's job is damaged: {}", error.what()));
  }
  if (!missing.empty()) job.erase("expected");  // They may belong to an input that is now random.
  write_under(folder, "job.json", job.dump(2));
  return folder / "job.json";
}

}  // namespace tw::tuner
