#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tuner/cli/commands.h"

namespace tw::tuner::cli {

struct Invocation {
  std::function<Reply(const Flags&)> command;  ///< For --help and --version, one that gives their text.
  Flags flags;
};

/// `words` are the program's arguments. Throws Error.
Invocation parse_command_line(std::vector<std::string> words);

}  // namespace tw::tuner::cli
