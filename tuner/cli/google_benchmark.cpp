#include "tuner/cli/google_benchmark.h"

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <fstream>
#include <iostream>
#include <regex>

#include "compiler/source/error.h"
#include "tuner/cli/offline.h"
#include "tuner/flag_values.h"

namespace tw::tuner::cli {
namespace {

constexpr int kMostRepetitions = 10'000;

/// Kernels run in workers, so this process's CPU time says nothing. The kernel's time stands in that column too, as
/// compare.py tests both.
template <typename Reporter>
class KernelTimes final : public Reporter {
 public:
  using Reporter::Reporter;

  void ReportRuns(const std::vector<benchmark::BenchmarkReporter::Run>& runs) override {
    std::vector<benchmark::BenchmarkReporter::Run> changed = runs;
    for (auto& run : changed) run.cpu_accumulated_time = run.real_accumulated_time;
    if (!is_silent()) Reporter::ReportRuns(changed);
  }

  std::function<bool()> is_silent;
};

/// The library would end the process on any other.
bool is_json_format(const std::map<std::string, std::string>& values, const std::string& flag, const char* otherwise) {
  const std::string format = values.contains(flag) ? values.at(flag) : otherwise;
  if (format != "json" && format != "console") {
    throw Error({}, fmt::format("{} takes json or console, not '{}'", flag, format), "tune report writes CSV");
  }
  return format == "json";
}

}  // namespace

GoogleBenchmark::GoogleBenchmark(const std::vector<std::string>& flags, bool spare_stdout)
    : spare_stdout_(spare_stdout) {
  std::map<std::string, std::string> values;
  for (const std::string& flag : flags)
    values[flag.substr(0, flag.find('='))] = flag.substr(std::min(flag.find('='), flag.size() - 1) + 1);
  if (values.contains("--benchmark_repetitions")) {
    repetitions_ = parse_integer("--benchmark_repetitions", values.at("--benchmark_repetitions"), 1, kMostRepetitions);
  }
  prints_json_ = is_json_format(values, "--benchmark_format", "console");
  const std::string& file = values["--benchmark_out"];
  writes_json_ = is_json_format(values, "--benchmark_out_format", "json") && !file.empty();
  require_expendable(file);
  if (values.contains("--benchmark_min_warmup_time"))
    throw Error({}, "--benchmark_min_warmup_time is of no use: each round warms up");
  try {
    const std::string& filter = values["--benchmark_filter"];
    std::ignore = std::regex(filter.substr(filter.starts_with('-') ? 1 : 0), std::regex::extended);
  } catch (const std::regex_error& error) {
    throw Error({}, fmt::format("--benchmark_filter takes a regular expression: {}", error.what()));
  }
  if (!file.empty() && !std::ofstream(file, std::ios::app)) {
    throw Error({}, fmt::format("cannot write {}: {}", file, std::generic_category().message(errno)));
  }

  static std::vector<std::string> words;  // The library keeps pointers to them.
  words = {"tune bench", fmt::format("--benchmark_repetitions={}", repetitions_)};
  if (!prints_json_) words.emplace_back("--benchmark_display_aggregates_only=true");
  words.insert(words.end(), flags.begin(), flags.end());
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  auto count = static_cast<int>(pointers.size());
  benchmark::Initialize(&count, pointers.data(), [] { throw Error({}, "a flag of Google Benchmark has a bad value"); });
  if (count > 1)
    throw Error({}, fmt::format("Google Benchmark has no flag {}", pointers[1]),
                "its flags are written --benchmark_NAME=VALUE");
}

void GoogleBenchmark::add_context(const std::string& name, const std::string& value) {
  benchmark::AddCustomContext(name, value);
}

void GoogleBenchmark::add(const std::string& name, std::function<Repetition(size_t)> repetition) {
  const auto run = [this, repetition = std::move(repetition),
                    done = std::make_shared<size_t>()](benchmark::State& state) {
    Repetition result{.error = "not run"};
    try {
      if (!failure_) result = repetition((*done)++);
    } catch (...) {
      failure_ = std::current_exception();
    }
    if (!result.error.empty()) return state.SkipWithError(result.error.substr(0, result.error.find('\n')).c_str());
    while (state.KeepRunning()) state.SetIterationTime(result.time_us / 1e6);
    state.SetLabel(result.label);
    for (const auto& [counter, value] : result.counters) state.counters[counter] = value;
  };
  benchmark::RegisterBenchmark(name.c_str(), run)->UseManualTime()->Iterations(1)->Unit(benchmark::kMicrosecond);
}

void GoogleBenchmark::run() {
  KernelTimes<benchmark::ConsoleReporter> table(benchmark::ConsoleReporter::OO_None);
  KernelTimes<benchmark::JSONReporter> document;
  KernelTimes<benchmark::JSONReporter> file;
  table.is_silent = document.is_silent = file.is_silent = [this] { return failure_ != nullptr; };
  // Its preamble is about this process and the library's own build, neither of which takes the times.
  std::ostream nowhere(nullptr);
  table.SetErrorStream(&nowhere);
  benchmark::BenchmarkReporter* display = prints_json_ ? static_cast<benchmark::BenchmarkReporter*>(&document) : &table;
  if (spare_stdout_) display->SetOutputStream(&std::cerr);
  const size_t selected = benchmark::RunSpecifiedBenchmarks(display, writes_json_ ? &file : nullptr);
  std::cout.flush();
  if (failure_) std::rethrow_exception(failure_);
  if (selected == 0)
    throw Error({}, "--benchmark_filter selects nothing", "--benchmark_list_tests=true lists the names");
}

}  // namespace tw::tuner::cli
