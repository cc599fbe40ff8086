#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

#include "runner/toolchain/interruption.h"

namespace tw::toolchain {

using Deadline = std::chrono::steady_clock::time_point;

Deadline deadline_in(double seconds);

inline double seconds_since(Deadline start) {
  return std::chrono::duration<double>(Deadline::clock::now() - start).count();
}

/// Waits until a descriptor has data or its other end is closed. False if the deadline comes first. Throws Interrupted.
bool await_input(int descriptor, Deadline deadline, const Interruption& interruption);

struct Command {
  std::vector<std::string> arguments;    ///< The first names the program, which is looked for on the PATH.
  std::vector<std::string> environment;  ///< NAME=VALUE, over this process's own.
  std::vector<int> descriptors;          ///< The child's 1, 2, 3 and so on. Its 0 is /dev/null.
};

/// A program started with no shell, in a process group of its own. So a Ctrl-C reaches only us, and is never mistaken
/// for the child's crash. The whole group is killed with this object.
class ChildProcess {
 public:
  /// Throws Error if the program does not start.
  explicit ChildProcess(const Command& command);
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// Gives the child until the deadline to end, and kills it then. Says how it ended, as in "exit status 1" or
  /// "signal 11 (Segmentation fault)"; empty for exit status 0. Call it once.
  std::string finish(Deadline deadline);

 private:
  int kill_and_reap();

  pid_t id_ = 0;
};

}  // namespace tw::toolchain
