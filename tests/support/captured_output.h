#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "tests/support/scratch_folder.h"

namespace tw::test {

/// The lines that this process, and the programs that it starts, write to a descriptor during `action`.
std::vector<std::string> lines_written_to(int descriptor, const auto& action) {
  const ScratchFolder folder;
  const std::string path = folder.write("output", "");
  {
    std::fflush(nullptr);
    struct Restore {
      int descriptor;
      int original;
      ~Restore() {
        std::fflush(nullptr);
        dup2(original, descriptor);
        close(original);
      }
    } const restore{descriptor, dup(descriptor)};
    const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    dup2(file, descriptor);
    close(file);
    action();
  }
  std::ifstream text(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

}  // namespace tw::test
