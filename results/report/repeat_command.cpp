#include "results/report/repeat_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "results/report/json_values.h"

namespace tw::results {
namespace {

bool has_only(const std::string& word, std::string_view punctuation) {
  return !word.empty() && std::ranges::all_of(word, [&](unsigned char letter) {
    return (letter < 128 && std::isalnum(letter) != 0) ||
           punctuation.find(static_cast<char>(letter)) != std::string::npos;
  });
}

std::string shell_word(const std::string& word) {
  if (has_only(word, "_-./:=,+")) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

std::string flag_value(const Json& value) {
  if (!value.is_string()) return python_text(value);
  const std::string text = value;
  const bool is_plain = has_only(text, "_") && std::islower(static_cast<unsigned char>(text[0])) != 0;
  return is_plain ? text : compact(value);
}

std::string flags_for(const char* flag, const Json& values) {
  std::string text;
  for (const auto& [name, value] : values.items())
    text += fmt::format(" {} {}", flag, shell_word(name + "=" + flag_value(value)));
  return text;
}

/// The part of a job that no flag can say, with the files where they were.
Json data_of(const Json& job, const std::vector<Attachment>& files) {
  Json data = Json::object();
  for (const char* key : {"inputs", "expected", "rtol", "atol"}) {
    if (job.contains(key)) data[key] = job[key];
  }
  for (const char* key : {"inputs", "expected"}) {
    if (!data.contains(key)) continue;
    for (Json& tensor : data[key]) {
      const auto file = std::ranges::find_if(files, [&](const Attachment& one) { return tensor == one.name; });
      if (file != files.end()) tensor = file->path;
    }
  }
  return data;
}

}  // namespace

std::string repeat_command(const Campaign& campaign, const TrialLine& trial) {
  const Problem& problem = campaign.problem;
  const Json job = stored_json(campaign.manifest.job);
  const std::string kernel = campaign.manifest.path + ":" + problem.kernel;
  std::string command = "tune check " + shell_word(kernel);
  if (Json data = data_of(job, campaign.manifest.files); !data.empty()) {
    data["kernel"] = kernel;
    command = fmt::format("printf %s {} | tune check /dev/stdin", shell_word(compact(data)));
  }
  const Json arguments = stored_json(problem.arguments);
  Json config = stored_json(trial.config);
  for (const auto& [name, value] : arguments.items()) config.erase(name);
  command += flags_for("--set", arguments) + flags_for("--global", stored_json(problem.globals));
  command += flags_for("--space", config);
  const bool met_answer =
      trial.status != Status::CompileError && (trial.status != Status::Pruned || trial.reason == "other tensors");
  if (met_answer && job.contains("answer_with")) command += flags_for("--answer-with", job["answer_with"]);
  // A config that has no rival may spill.
  if (trial.reason == "registers") command += " --pass-config tw.allow_spills=False";
  return command +
         (problem.threads > 0 ? fmt::format(" --device cpu --threads {}", problem.threads) : " --device cuda");
}

}  // namespace tw::results
