#include "tuner/cli/command_line.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <filesystem>

#include "compiler/source/error.h"
#include "runner/cpu/own_process_session.h"
#include "tuner/flag_values.h"
#include "tuner/identity.h"
#include "tuner/json.h"
#include "tuner/pass_configs.h"
#include "tuner/strategy.h"

namespace tw::tuner::cli {
namespace {

constexpr int kMaxThreads = 4096;
constexpr int kMaxSeeds = 1000000;
constexpr int kMaxSample = 1000000;

/// The groups of flags that a command takes.
enum Takes : unsigned {
  kKernel = 1,
  kSearch = 2,
  kTensors = 4,
  kEmit = 8,
  kReplay = 16,
  kPlan = 32,
  kTimes = 64,
  kStores = 1024,
  kProfiles = 2048,
  kCompiles = kSearch | kTensors | kEmit
};

struct Command {
  std::string_view name;
  Reply (*run)(const Flags&);
  unsigned takes;
  std::string_view summary;
  std::string_view examples;
};

constexpr std::array kCommands = {
    Command{"tune", run_tune, kKernel | kSearch | kTimes | kProfiles,
            "Search, check, time and store configs; print the winners",
            R"(
  tune search-spaces/gemm.json
  tune gemm.py --set M=1024 --set N=1024 --set K=1024 --budget 40
  tune gemm.py:gemm --set M=1024 --set N=1024 --set K=1024 --space block_M=64,128 --space compiler.unroll=1,2,4
  tune job.json --device cpu --threads 1 --budget 20 --where 'block_M <= block_N'
  tune job.json --device cuda:all --counters
  mpirun -n 16 --bind-to none tune job.json)"},
    Command{"check", run_check, kKernel | kSearch, "Compile and check every config; time nothing", R"(
  tune check job.json
  tune check gemm.py --set M=100 --set N=70 --set K=50 --space block_K=16,32
  tune check gather.py --set n=100 --input 'Index={"range": [0, "n - 1"]}')"},
    Command{"plan", run_plan, kKernel | kSearch | kTimes | kPlan,
            "Count the legal configs, say why the others are not, and estimate the time; run nothing", R"(
  tune plan job.json --target sm_90a --list
  tune plan gemm.py --set M=1024 --set N=1024 --set K=1024 -o job.json)"},
    Command{"exec", run_exec, kKernel | kTensors, "Run one config on .npy files", R"(
  tune exec gemm.py --set M=64 --set N=64 --set K=64 --input A=a.npy --input B=b.npy --output C=c.npy)"},
    Command{"compile", run_compile, kKernel | kEmit, "Print or save what the compiler makes of one config", R"(
  tune compile gemm.py --set M=4096 --set N=4096 --set K=4096 --target sm_90a
  tune compile gemm.py --set M=4096 --set N=4096 --set K=4096 --target sm_80 --emit binary -o gemm.cubin)"},
    Command{"best", run_best, kKernel, "Print the stored winner for a problem", R"(
  tune best gemm.py --set M=1024 --set N=1024 --set K=1024 --json)"},
    Command{"replay", run_replay, kReplay, "Score a strategy on spaces that were measured in full", R"(
  tune replay gemm-A100.csv --budget 50 --seeds 20
  tune replay cache.json --budget 25,50,100 --prior other-gpu.json --json)"},
    Command{"merge", run_merge, kStores, "Add the trials of other stores to one", R"(
  tune merge all.db node1.db node2.db)"},
    Command{"devices", run_devices, 0, "List the devices that can run kernels", R"(
  tune devices --json)"}};

/// The values of flags that have a syntax of their own.
struct Texts {
  std::vector<std::string> set, space, global, where, pass_config, input, output;
  std::optional<std::string> budget, seconds, seed, seeds, budgets, sample, threads, jobs, cache, store, debug;
};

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

void add_flags(CLI::App& app, unsigned takes, Flags& flags, Texts& texts) {
  if ((takes & kKernel) != 0) {
    add_repeated(app, "--set", texts.set, "NAME=VALUE", "A fixed argument or size: a Python literal, or else a string");
    add_repeated(app, "--global", texts.global, "NAME=VALUE", "A module-level name that only host code could compute");
    add_repeated(app, "--pass-config", texts.pass_config, "KEY=VALUE", "As the kernel's pass_configs");
  }
  if ((takes & kCompiles) != 0) {
    add_single(app, "--debug", texts.debug, "LINES",
               "source or ir: map the code to the kernel's lines, or the lowered IR's");
  }
  if ((takes & kSearch) != 0) {
    add_single(app, "--problems", flags.problems, "FILE.csv", "A table of problems, in place of the job's");
    add_repeated(app, "--space", texts.space, "NAME=V1,V2",
                 "A searched argument; or auto, to derive a space, or none, to derive none");
    add_repeated(app, "--where", texts.where, "EXPR", "A Python expression that every config must satisfy");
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

/// Takes the command's name out of `words`: the first word that is neither a flag nor a flag's value.
const Command& take_command(std::vector<std::string>& words) {
  constexpr std::array<std::string_view, 8> kSwitches = {"--json",           "--cold", "--counters", "--list",
                                                         "--shuffle-priors", "--help", "-h",         "--version"};
  for (size_t at = 0; at < words.size() && words[at] != "--"; ++at) {
    const std::string& word = words[at];
    if (word.starts_with('-')) {
      if (word.find('=') == std::string::npos && std::ranges::count(kSwitches, word) == 0) ++at;
      continue;
    }
    if (const auto* named = std::ranges::find(kCommands, word, &Command::name); named != kCommands.end()) {
      words.erase(words.begin() + static_cast<ptrdiff_t>(at));
      return *named;
    }
    std::error_code unreadable;
    if (word.find_first_of("./=") != std::string::npos || std::filesystem::exists(word, unreadable)) break;
    std::vector<std::string> names;
    names.reserve(kCommands.size());
    for (const Command& command : kCommands) names.emplace_back(command.name);
    const std::string nearest = suggest(word, names);
    throw Error({}, fmt::format("'{}' is neither a command nor a file", word),
                nearest.empty() ? fmt::format("the commands are {}", fmt::join(names, ", ")) : nearest);
  }
  return kCommands.front();
}

/// Lets one --input or --output serve for several tensors: `--input A=a.npy B=b.npy`.
std::vector<std::string> with_tensor_flags_repeated(const std::vector<std::string>& words) {
  std::vector<std::string> spelled;
  for (const std::string& word : words) {
    const std::string flag = spelled.size() >= 2 ? spelled[spelled.size() - 2] : "";
    const bool continues = !word.starts_with('-') && word.find('=') != std::string::npos;
    if (continues && (flag == "--input" || flag == "--output")) spelled.push_back(flag);
    spelled.push_back(word);
  }
  return spelled;
}

std::string program_name(const Command& command) {
  return &command == kCommands.data() ? "tune" : fmt::format("tune {}", command.name);
}

/// What CLI11 could not place are the operands, and flags that this command does not have.
std::vector<std::string> operands_of(const CLI::App& app, const Command& command) {
  std::vector<std::string> operands;
  bool flags_ended = false;
  for (const std::string& word : app.remaining()) {
    if (word == "--" && !std::exchange(flags_ended, true)) continue;
    if (flags_ended || !word.starts_with('-')) {
      operands.push_back(word);
      continue;
    }
    std::vector<std::string> known;
    for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
    const std::string flag = word.substr(0, word.find('='));
    const std::string nearest = suggest(flag, known);
    throw Error({}, fmt::format("{} has no flag {}", program_name(command), flag),
                nearest.empty() ? fmt::format("see {} --help", program_name(command)) : nearest);
  }
  return operands;
}

std::string usage(const Command& command) {
  std::string_view operands = (command.takes & kKernel) != 0 ? " KERNEL" : "";
  if ((command.takes & kSearch) != 0) operands = " JOB.json...|KERNEL";
  if ((command.takes & kReplay) != 0) operands = " SPACE...";
  if ((command.takes & kStores) != 0) operands = " INTO.db FROM.db...";
  return fmt::format("{}{}", program_name(command), operands);
}

void require_operands(const Command& command, const std::vector<std::string>& operands) {
  const std::string hint = fmt::format("usage: {} [flags]; see {} --help", usage(command), program_name(command));
  if ((command.takes & kReplay) != 0) {
    if (operands.empty()) throw Error({}, "no measured space was given", hint);
    return;
  }
  if ((command.takes & kStores) != 0) {
    if (operands.size() < 2) throw Error({}, "no store to merge from was given", hint);
    if (std::ranges::count(operands, "") > 0) throw Error({}, "a store's name is empty", hint);
    return;
  }
  const size_t least = (command.takes & kKernel) != 0 ? 1 : 0;
  if (operands.size() < least) {
    throw Error({}, (command.takes & kSearch) != 0 ? "no job or kernel was given" : "no kernel was given", hint);
  }
  for (size_t at = 0; at < operands.size(); ++at) {
    std::error_code unreadable;
    const std::string& word = operands[at];
    if (word.find('=') < word.find_first_of("./") &&
        !std::filesystem::exists(word.substr(0, word.rfind(':')), unreadable)) {
      throw Error({}, fmt::format("'{}' follows no flag", word), "give each its own: --set M=64 --set N=64");
    }
    if (at >= least && (command.takes & kSearch) == 0) throw Error({}, fmt::format("unexpected '{}'", word), hint);
  }
}

std::string help(const CLI::App& app, const Command& command) {
  std::string text = fmt::format("{}.\n\nUsage: {} [flags]\n", command.summary, usage(command));
  if ((command.takes & kKernel) != 0)
    text += "KERNEL is FILE.py:FUNCTION, FILE.py where the file holds one kernel, or IR from --emit json.\n";
  if ((command.takes & kReplay) != 0) text += "SPACE is a CSV file, a T4 results file or a Kernel Tuner cache file.\n";
  if (&command == kCommands.data()) {
    text += "\nCommands, each with its own --help:\n";
    for (const Command& other : kCommands) text += fmt::format("  {:<32}{}\n", usage(other), other.summary);
  }
  text += "\nFlags:\n";
  for (const CLI::Option* option : app.get_options()) {
    text += fmt::format("  {:<26}{}\n", option->get_name() + " " + option->get_type_name(), option->get_description());
  }
  return text + fmt::format("\nExamples:{}\n\nExit status: 0 done; 1 the answer is no; 2 bad input; 130 interrupted.\n",
                            command.examples);
}

}  // namespace

Invocation parse_command_line(std::vector<std::string> words) {
  const Command& command = take_command(words);
  Flags flags;
  Texts texts;
  bool wants_help = false;
  bool wants_version = false;
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  add_flags(app, command.takes, flags, texts);
  app.add_flag("--version", wants_version, "Print the version");
  app.add_flag("-h,--help", wants_help, "Print this help");
  words = with_tensor_flags_repeated(words);
  std::ranges::reverse(words);  // As CLI11 takes them.
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    throw Error({}, error.what(), fmt::format("see {} --help", program_name(command)));
  }

  if (wants_help || wants_version) {
    const std::string text = wants_help ? help(app, command) : fmt::format("Tilewright {}\n", tilewright_version());
    Reply reply{.json = {{"version", {tilewright_version()}}}, .text = text};
    if (wants_help) reply.json.push_back({"help", {text}});
    return {[reply](const Flags& /*flags*/) { return reply; }, flags};
  }
  flags.operands = operands_of(app, command);
  require_operands(command, flags.operands);
  if ((command.takes & kTimes) != 0) flags.settings.derive = Derive::UnlessAutotuned;
  read_texts(texts, flags);
  return {command.run, std::move(flags)};
}

}  // namespace tw::tuner::cli
