#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runner/device.h"
#include "tuner/job.h"

namespace tw::tuner::cli {

/// `Lost` is sysexits.h's EX_TEMPFAIL: a rank is gone that the job cannot do without.
enum class Exit { Done = 0, No = 1, BadInput = 2, Lost = 75, Interrupted = 130 };

/// The command line, read. A flag that the command does not take keeps its default.
struct Flags {
  std::vector<std::string> operands;  ///< Job files and kernels.
  Arguments fixed;                    ///< --set
  std::optional<std::string> problems;
  Settings settings;
  std::string device = "auto";
  runner::DeviceOptions device_options;
  int jobs = 1;
  bool counters = false;
  std::string store;
  bool json = false;

  std::map<std::string, Input> inputs;
  std::map<std::string, std::string> outputs;

  std::optional<std::string> target;
  std::string emit = "source";
  std::optional<std::string> output_file;

  std::vector<std::string> priors;  ///< Of replay, as are the next.
  bool shuffle_priors = false;
  std::vector<int64_t> budgets;
  int64_t seeds = 20;

  std::optional<int64_t> sample;  ///< Of plan, as are the next.
  bool list = false;
  Arguments written_inputs;  ///< The descriptions among `inputs`, as JSON.

  std::vector<std::string> benchmark_flags;  ///< Google Benchmark's own, for bench.
  std::optional<std::string> format;
  std::optional<std::string> kernel;  ///< A function's name, which selects from a store.
  double threshold = 0.05;
  bool retune = false;

  std::optional<int64_t> most_configs;  ///< --max-kernels
  bool nearest = false;
};

/// What a command leaves for stdout: `json` under --json, else `text`.
struct Reply {
  Exit exit = Exit::Done;
  Literal::Dict json;
  std::string text;
  bool silent = false;  ///< No `json` is printed: another rank speaks for this one, or `text` is the JSON.
};

// One file each. They write progress and messages to stderr, and throw Error, StoreError and Interrupted.
Reply run_tune(const Flags& flags);
Reply run_check(const Flags& flags);
Reply run_plan(const Flags& flags);
Reply run_exec(const Flags& flags);
Reply run_compile(const Flags& flags);
Reply run_best(const Flags& flags);
Reply run_bench(const Flags& flags);
Reply run_report(const Flags& flags);
Reply run_reproduce(const Flags& flags);
Reply run_compare(const Flags& flags);
Reply run_export(const Flags& flags);
Reply run_replay(const Flags& flags);
Reply run_merge(const Flags& flags);
Reply run_devices(const Flags& flags);
Reply run_version(const Flags& flags);

}  // namespace tw::tuner::cli
