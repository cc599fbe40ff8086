#include "tuner/cli/command_line.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "compiler/source/error.h"
#include "tuner/cli/command_table.h"
#include "tuner/cli/flags.h"
#include "tuner/identity.h"

namespace tw::tuner::cli {
namespace {

/// Takes the command's name out of `words`: the first word that is neither a flag nor a flag's value.
const CommandRow& take_command(std::vector<std::string>& words) {
  constexpr auto kSwitches =
      std::to_array<std::string_view>({"--retune", "--nearest", "--json", "--cold", "--counters", "--list",
                                       "--shuffle-priors", "--help", "-h", "--version"});
  for (size_t at = 0; at < words.size() && words[at] != "--"; ++at) {
    const std::string& word = words[at];
    if (word.starts_with('-')) {
      if (word.find('=') == std::string::npos && std::ranges::count(kSwitches, word) == 0) ++at;
      continue;
    }
    if (const auto* named = std::ranges::find(kCommands, word, &CommandRow::name); named != kCommands.end()) {
      words.erase(words.begin() + static_cast<ptrdiff_t>(at));
      return *named;
    }
    std::error_code unreadable;
    if (word.find_first_of("./=") != std::string::npos || std::filesystem::exists(word, unreadable)) break;
    std::vector<std::string> names;
    names.reserve(kCommands.size());
    for (const CommandRow& command : kCommands) names.emplace_back(command.name);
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

/// Each as one word.
std::vector<std::string> take_benchmark_flags(std::vector<std::string>& words) {
  std::vector<std::string> taken;
  std::vector<std::string> others;
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    const bool needs_value = word == "--benchmark_filter" || word == "--benchmark_repetitions" ||
                             word == "--benchmark_out" || word.ends_with("_format");
    if (!word.starts_with("--benchmark_")) {
      others.push_back(word);
    } else {
      taken.push_back(needs_value && at + 1 < words.size() ? word + "=" + words[++at] : word);
    }
  }
  words = std::move(others);
  return taken;
}

std::string program_name(const CommandRow& command) {
  return &command == kCommands.data() ? "tune" : fmt::format("tune {}", command.name);
}

/// What CLI11 could not place are the operands, and flags that this command does not have.
std::vector<std::string> operands_of(const CLI::App& app, const CommandRow& command) {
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

std::string usage(const CommandRow& command) {
  return fmt::format("{}{}", program_name(command), command.operands.usage);
}

void require_operands(const CommandRow& command, const std::vector<std::string>& operands) {
  const std::string hint = fmt::format("usage: {} [flags]; see {} --help", usage(command), program_name(command));
  if (operands.size() < command.operands.least) throw Error({}, std::string(command.operands.lack), hint);
  if (command.operands.usage.find(".db") != std::string_view::npos && std::ranges::count(operands, "") > 0) {
    throw Error({}, "a store's name is empty", hint);
  }
  for (size_t at = 0; at < operands.size(); ++at) {
    std::error_code unreadable;
    const std::string& word = operands[at];
    if ((command.takes & (kKernel | kSelect)) != 0 && word.find('=') < word.find_first_of("./") &&
        !std::filesystem::exists(word.substr(0, word.rfind(':')), unreadable)) {
      throw Error({}, fmt::format("'{}' follows no flag", word), "give each its own: --set M=64 --set N=64");
    }
    if (at >= command.operands.most) throw Error({}, fmt::format("unexpected '{}'", word), hint);
  }
}

std::string help(const CLI::App& app, const CommandRow& command) {
  std::string text = fmt::format("{}.\n\nUsage: {} [flags]\n", command.summary, usage(command));
  if ((command.takes & kKernel) != 0)
    text += "KERNEL is FILE.py:FUNCTION, FILE.py where the file holds one kernel, or IR from --emit json.\n";
  if ((command.takes & kReplay) != 0) text += "SPACE is a CSV file, a T4 results file or a Kernel Tuner cache file.\n";
  if (&command == kCommands.data()) {
    text += "\nCommands, each with its own --help:\n";
    for (const CommandRow& other : kCommands) text += fmt::format("  {:<32}{}\n", usage(other), other.summary);
  }
  text += "\nFlags:\n";
  for (const CLI::Option* option : app.get_options()) {
    text += fmt::format("  {:<28}{}\n", option->get_name() + " " + option->get_type_name(), option->get_description());
  }
  return text + fmt::format("\nExamples:{}\n\nExit status: 0 done; 1 the answer is no; 2 bad input; 130 interrupted.\n",
                            command.examples);
}

}  // namespace

Invocation parse_command_line(std::vector<std::string> words) {
  const CommandRow& command = take_command(words);
  Flags flags;
  Texts texts;
  bool wants_help = false;
  bool wants_version = false;
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  add_flags(app, command.takes, flags, texts);
  app.add_flag("--version", wants_version, "Print the versions that a result depends on");
  app.add_flag("-h,--help", wants_help, "Print this help");
  if ((command.takes & kBench) != 0) flags.benchmark_flags = take_benchmark_flags(words);
  words = with_tensor_flags_repeated(words);
  std::ranges::reverse(words);  // As CLI11 takes them.
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    throw Error({}, error.what(), fmt::format("see {} --help", program_name(command)));
  }

  if (wants_help) {
    const std::string text = help(app, command);
    return {[text](const Flags& /*flags*/) {
              return Reply{.json = {{"version", {tilewright_version()}}, {"help", {text}}}, .text = text};
            },
            flags};
  }
  if (wants_version) return {run_version, flags};
  flags.operands = operands_of(app, command);
  require_operands(command, flags.operands);
  if ((command.takes & kTimes) != 0) flags.settings.derive = Derive::UnlessAutotuned;
  read_texts(texts, flags);
  return {command.run, std::move(flags)};
}

}  // namespace tw::tuner::cli
