#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "tuner/cli/commands.h"

namespace tw::tuner::cli {

/// The values of flags that have a syntax of their own.
struct Texts {
  std::vector<std::string> set, space, global, where, pass_config, input, output, answer_with, dynamic;
  std::optional<std::string> budget, seconds, seed, seeds, budgets, sample, threads, jobs, cache, store, debug,
      baseline, threshold, most_configs;
};

/// Defines the flags of the groups in `takes`, a mask of Takes. Parsing with `app` then fills `flags` and `texts`.
void add_flags(CLI::App& app, unsigned takes, Flags& flags, Texts& texts);

/// Completes `flags` after parsing. Throws Error.
void read_texts(const Texts& texts, Flags& flags);

}  // namespace tw::tuner::cli
