#include "tuner/cli/flags.h"

#include <fmt/core.h>

#include <cstdlib>
#include <limits>

#include "compiler/source/error.h"
#include "runner/cpu/own_process_session.h"
#include "tuner/cli/command_table.h"
#include "tuner/flag_values.h"
#include "tuner/json.h"
#include "tuner/pass_configs.h"
#include "tuner/strategy.h"

namespace tw::tuner::cli {
namespace {

constexpr int kMaxThreads = 4096;
constexpr int kMaxSeeds = 1000000;
constexpr int kMaxSample = 1000000;

void add_repeated(CLI::App& app, const char* flag, std::vector<std::string>& texts, const char* form,
                  const char* help) {
  app.add_option(flag, texts, help)->type_name(form)->allow_extra_args(false)->take_all();
}

void add_single(CLI::App& app, const char* flag, auto& text, const char* form, const char* help) {
  app.add_option_function<std::string>(
         flag, [&text](const std::string& value) { text = value; }, help)
      ->type_name(form)
      ->take_last();
}

std::string store_path(const std::optional<std::string>& flag) {
  if (flag && flag->empty()) throw Error({}, "--db needs a file's name");
  const char* variable = std::getenv("TILEWRIGHT_DB");
  return flag.value_or(variable != nullptr && *variable != '\0' ? variable : "tilewright.db");
}

runner::Cache parse_cache(const std::string& text) {
  if (text != "cold" && text != "warm") throw Error({}, fmt::format("--cache takes cold or warm, not '{}'", text));
  return text == "cold" ? runner::Cache::Cold : runner::Cache::Warm;
}

void read_space(const std::vector<std::string>& texts, Settings& settings) {
  for (const std::string& text : texts) {
    if (text != "auto" && text != "none") {
      settings.space.push_back(parse_axis(text));
    } else if (texts.size() == 1) {
      settings.derive = text == "auto" ? Derive::Always : Derive::Never;
    } else {
      throw Error({}, fmt::format("--space {} stands alone", text),
                  "fix a name with --set, or edit the job that tune plan -o writes");
    }
  }
}

}  // namespace

void add_flags(CLI::App& app, unsigned takes, Flags& flags, Texts& texts) {
  if ((takes & kKernel) != 0) {
    add_repeated(app, "--set", texts.set, "NAME=VALUE", "A fixed argument or size: a Python literal, or else a string");
    add_repeated(app, "--global", texts.global, "NAME=VALUE", "A module-level name that only host code could compute");
    add_repeated(app, "--pass-config", texts.pass_config, "KEY=VALUE", "As the kernel's pass_configs");
  }
  if ((takes & (kCompiles | kExport)) != 0) {
    add_single(app, "--debug", texts.debug, "LINES",
               "source or ir: map the code to the kernel's lines, or the lowered IR's");
  }
  if ((takes & kSearch) != 0) {
    add_single(app, "--problems", flags.problems, "FILE.csv", "A table of problems, in place of the job's");
    add_repeated(app, "--space", texts.space, "NAME=V1,V2",
                 "A searched argument; or auto, to derive a space, or none, to derive none");
    add_repeated(app, "--where", texts.where, "EXPR", "A Python expression that every config must satisfy");
    add_repeated(app, "--answer-with", texts.answer_with, "NAME=VALUE", "The config that makes the reference answer");
    add_single(app, "--budget", texts.budget, "N", "At most N candidates a problem; pruned configs are free");
    add_single(app, "--seconds", texts.seconds, "S", "Start no candidate after S seconds on a problem");
    add_single(app, "--strategy", flags.settings.strategy, "NAME",
               "model, random or exhaustive (default: model, or exhaustive if the budget allows)");
  }
  if ((takes & kTimes) != 0) {
    app.add_flag_callback(
        "--cold", [&flags] { flags.settings.cold = true; }, "Let no stored trial guide the search");
  }
  if ((takes & kProfiles) != 0) {
    app.add_flag("--counters", flags.counters, "Read the GPU's counters for the finalists");
  }
  if ((takes & (kEmit | kPlan)) != 0) {
    add_single(app, "--target", flags.target, "TARGET", "cpu or sm_XX (default: the device's)");
  }
  if ((takes & kPlan) != 0) {
    add_single(app, "-o", flags.output_file, "FILE", "Save the job there, with its space spelled out");
    add_single(app, "--sample", texts.sample, "N", "Compile at most N configs to source, and estimate the rest");
    app.add_flag("--list", flags.list, "List the rejected configs, not one for each cause");
  }
  if ((takes & (kSearch | kTensors)) != 0) {
    add_single(app, "--seed", texts.seed, "N",
               "Of the random order of configs, and of an emulator's warps (default: 0)");
    add_repeated(app, "--input", texts.input, "NAME=FILE.npy",
                 R"(A tensor's first contents; or as in a job: 'NAME={"range": [0, 9]}')");
  }
  if ((takes & kTensors) != 0) {
    add_repeated(app, "--output", texts.output, "NAME=FILE.npy", "Where to save a tensor afterwards");
  }
  if ((takes & kEmit) != 0) {
    add_single(app, "--emit", flags.emit, "FORM", "tile, core, json, source, ptx or binary (default: source)");
    add_single(app, "-o", flags.output_file, "FILE", "Write there, not to stdout");
  }
  if ((takes & kReplay) != 0) {
    add_single(app, "--budget", texts.budgets, "N,...", "Score after N trials, for each N (default: 50)");
    add_single(app, "--seeds", texts.seeds, "K", "Average over K runs (default: 20)");
    add_single(app, "--seed", texts.seed, "N", "Of the first run (default: 0)");
    add_single(app, "--strategy", flags.settings.strategy, "NAME", "model, random or exhaustive (default: model)");
    add_repeated(app, "--prior", flags.priors, "SPACE", "Measurements of another task, to guide the search");
    app.add_flag("--shuffle-priors", flags.shuffle_priors, "Deal each prior's times to its configs at random");
  }
  if ((takes & kBench) != 0) {
    add_single(app, "--baseline", texts.baseline, "WHAT",
               "blas, copy, none, auto or a KERNEL (default: the job's, else auto)");
    // These are only for the help: `take_benchmark_flags` has taken them.
    app.add_option("--benchmark_filter")->type_name("REGEX")->description("Run only the benchmarks whose names match");
    app.add_option("--benchmark_repetitions")->type_name("N")->description("Rounds of each (default: 10)");
    app.add_option("--benchmark_out")
        ->type_name("FILE")
        ->description("Save Google Benchmark's JSON; its other flags work too");
  }
  if ((takes & kSelect) != 0) {
    add_single(app, "--kernel", flags.kernel, "FUNCTION", "Only the problems of this kernel");
    add_repeated(app, "--set", texts.set, "NAME=VALUE", "Only the problems with this argument");
  }
  if ((takes & kReport) != 0) {
    add_single(app, "-o", flags.output_file, "FILE", "Write there, not to stdout");
    add_single(app, "--format", flags.format, "FORMAT",
               "html, md, csv, json or t4 (default: by the file's name, else md)");
  }
  if ((takes & (kTimes | kExport)) != 0) {
    add_repeated(app, "--dynamic", texts.dynamic, "NAME=LOW,HIGH", "A size that a bundle's binaries take at run time");
  }
  if ((takes & kExport) != 0) {
    add_single(app, "-o", flags.output_file, "FILE", "The file to write");
    add_single(app, "--format", flags.format, "FORMAT",
               "bundle, json or header (default: by the file's name, else bundle)");
    add_single(app, "--max-kernels", texts.most_configs, "N",
               "Serve all of a kernel's problems with at most N configs");
  }
  if ((takes & kNearest) != 0)
    app.add_flag("--nearest", flags.nearest, "For an untuned shape, choose by its neighbours");
  if ((takes & kThreshold) != 0) {
    add_single(app, "--threshold", texts.threshold, "SHARE", "The least change in time that counts (default: 5%)");
  }
  if ((takes & kRetune) != 0) app.add_flag("--retune", flags.retune, "Repeat the search too, and time its winner");
  // Every command takes these, so that a script can pass one set to all.
  add_single(app, "--device", flags.device, "DEVICE",
             "auto, cuda[:N|:all], cpu, reference or emulator:sm_{80,90a} (default: auto)");
  add_single(app, "--cache", texts.cache, "STATE",
             "cold or warm, as a sample starts (default: cold on a GPU, else warm)");
  add_single(app, "--threads", texts.threads, "N", "Threads of a CPU kernel (default: all cores)");
  add_single(app, "--jobs", texts.jobs, "N", "Compilers at once (default: all cores)");
  add_single(app, "--db", texts.store, "FILE", "The store (default: $TILEWRIGHT_DB, else tilewright.db)");
  app.add_flag("--json", flags.json, "Print one JSON document on stdout");
}

void read_texts(const Texts& texts, Flags& flags) {
  constexpr int64_t kAny = std::numeric_limits<int64_t>::max();
  Settings& settings = flags.settings;
  flags.fixed = parse_values("--set", texts.set);
  settings.globals = parse_values("--global", texts.global);
  settings.pass_configs = parse_pass_configs(texts.pass_config);
  require_valid_pass_configs(flags.fixed);
  if (texts.debug) {
    settings.pass_configs[language::kDebugInfo] = {parse_debug(*texts.debug)};
    flags.device_options.in_own_process = runner::is_being_debugged();
  }
  read_space(texts.space, settings);
  settings.answer_with = parse_values("--answer-with", texts.answer_with);
  for (const std::string& text : texts.dynamic) {
    const ir::Size size = parse_dynamic(text);
    settings.dynamic[size.name] = size;
  }
  if (texts.most_configs) flags.most_configs = parse_integer("--max-kernels", *texts.most_configs, 1, kMaxSample);
  if (texts.baseline) settings.baseline = parse_baseline(*texts.baseline);
  if (texts.threshold) flags.threshold = parse_threshold(*texts.threshold);
  if (texts.sample) flags.sample = parse_integer("--sample", *texts.sample, 1, kMaxSample);
  for (const std::string& text : texts.where) settings.where.push_back(parse_rule(text));
  if (texts.budget) settings.budget.candidates = parse_integer("--budget", *texts.budget, 1, kAny);
  if (texts.budgets) {
    for (const std::string& text : CLI::detail::split(*texts.budgets, ',')) {
      flags.budgets.push_back(parse_integer("--budget", text, 1, kAny));
    }
  }
  if (texts.seeds) flags.seeds = parse_integer("--seeds", *texts.seeds, 1, kMaxSeeds);
  if (texts.seconds) settings.budget.seconds = parse_seconds(*texts.seconds);
  if (texts.seed) settings.seed = parse_integer("--seed", *texts.seed, 0, kAny);
  flags.device_options.seed = settings.seed.value_or(0);
  if (settings.strategy) require_strategy(*settings.strategy, {});
  if (texts.cache) flags.device_options.cache = parse_cache(*texts.cache);
  if (texts.threads) flags.device_options.threads = parse_integer("--threads", *texts.threads, 1, kMaxThreads);
  flags.jobs = texts.jobs ? parse_integer("--jobs", *texts.jobs, 1, kMaxThreads) : host_cpu_target().processors;
  for (const auto& [name, text] : parse_files("--input", texts.input)) {
    flags.inputs[name] = parse_input(name, text);
    if (flags.inputs[name].index() > 0) flags.written_inputs[name] = to_literal(arguments_from_json(text, "--input"));
  }
  flags.outputs = parse_files("--output", texts.output);
  flags.store = store_path(texts.store);
}

}  // namespace tw::tuner::cli
