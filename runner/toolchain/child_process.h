#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

#include "runner/launch/descriptor.h"
#include "runner/toolchain/interruption.h"

namespace tw::toolchain {

using Deadline = std::chrono::steady_clock::time_point;

Deadline deadline_in(double seconds);

inline double seconds_since(Deadline start) {
  return std::chrono::duration<double>(Deadline::clock::now() - start).count();
}

/// Waits until a descriptor has data or its other end is closed. False if the deadline comes first. Throws Interrupted.
bool await_input(int descriptor, Deadline deadline, const Interruption& interruption);

/// As `await_input`, for room to write.
bool await_room(int descriptor, Deadline deadline, const Interruption& interruption);

struct Command {
  std::vector<std::string> arguments;    ///< The first names the program, which is looked for on the PATH.
  std::vector<std::string> environment;  ///< NAME=VALUE, over this process's own.
  /// The child's 1, 2, 3 and so on; its 0, and a 1 or 2 that is left out, is /dev/null. Next comes its lifeline, a pipe
  /// that ends when this process does. It inherits no other.
  std::vector<int> descriptors;
  bool outlives_us = false;  ///< If not, the end of the lifeline kills the child's group.
  Interruption interruption;
  double seconds_to_die = 10;  ///< A killed child that takes longer, as one stuck in a driver does, is left behind.
};

/// A program started with no shell, in a process group of its own. So a Ctrl-C reaches only us, and is never mistaken
/// for the child's crash. The whole group is killed with this object, and is the first to go when memory runs out.
class ChildProcess {
 public:
  /// Throws Error if the program does not start.
  explicit ChildProcess(const Command& command);
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// Gives the child until the deadline or an interruption to end, and kills it then. Says how it ended, as in
  /// "exit status 1" or "signal 11 (Segmentation fault)"; empty for exit status 0. Call it once.
  std::string finish(Deadline deadline);

  /// After `finish`: whether a user, a scheduler or the system ended it, with a signal that no fault raises.
  bool killed_from_outside() const { return killed_from_outside_; }

 private:
  bool await_end(Deadline deadline, const Interruption& interruption) const;
  int kill_and_reap();

  pid_t id_ = 0;
  launch::Descriptor lifeline_;
  Interruption interruption_;
  double seconds_to_die_;
  bool killed_from_outside_ = false;
};

}  // namespace tw::toolchain
