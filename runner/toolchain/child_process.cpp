#include "runner/toolchain/child_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <memory>
#include <thread>

#include "compiler/source/error.h"
#include "runner/launch/descriptor.h"

namespace tw::toolchain {
namespace {

using Clock = std::chrono::steady_clock;

std::vector<std::string> environment_with(std::vector<std::string> settings) {
  const size_t given = settings.size();
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view inherited = *entry;
    const auto replaces = [&](const std::string& setting) {
      return setting.starts_with(inherited.substr(0, inherited.find('=') + 1));
    };
    if (std::none_of(settings.begin(), settings.begin() + given, replaces)) settings.emplace_back(inherited);
  }
  return settings;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Deadline deadline_in(double seconds) {
  constexpr double kYear = 3.2e7;
  return Clock::now() +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(std::min(seconds, kYear)));
}

bool await_input(int descriptor, Deadline deadline, const Interruption& interruption) {
  constexpr int kSliceMilliseconds = 25;
  for (;;) {
    interruption.throw_if_requested();
    // Input that is there counts even past the deadline: it may be this process that was stopped.
    const bool late = Clock::now() >= deadline;
    pollfd request{.fd = descriptor, .events = POLLIN};
    if (poll(&request, 1, late ? 0 : kSliceMilliseconds) > 0) return true;
    if (late) return false;
  }
}

ChildProcess::ChildProcess(const Command& command) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> actions_owner(
      &actions, posix_spawn_file_actions_destroy);
  posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);

  // Copies above the child's numbers, so that placing one does not overwrite another.
  const int count = static_cast<int>(command.descriptors.size());
  std::vector<launch::Descriptor> copies;
  for (int index = 0; index < count; ++index) {
    const int copy = copies.emplace_back(fcntl(command.descriptors[index], F_DUPFD_CLOEXEC, count + 1)).get();
    if (copy < 0) throw Error({}, fmt::format("cannot start '{}': {}", command.arguments[0], std::strerror(errno)));
    posix_spawn_file_actions_adddup2(&actions, copy, index + 1);
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const std::unique_ptr<posix_spawnattr_t, int (*)(posix_spawnattr_t*)> attributes_owner(&attributes,
                                                                                         posix_spawnattr_destroy);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  sigemptyset(&signals);
  sigaddset(&signals, SIGTTOU);  // Else a terminal may stop a background group that writes to it.
  posix_spawnattr_setsigmask(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = environment_with(command.environment);
  const int failure = posix_spawnp(&id_, arguments[0].c_str(), &actions, &attributes, null_terminated(arguments).data(),
                                   null_terminated(environment).data());
  if (failure != 0) throw Error({}, fmt::format("cannot start '{}': {}", arguments[0], std::strerror(failure)));
}

ChildProcess::~ChildProcess() {
  if (id_ != 0) kill_and_reap();
}

std::string ChildProcess::finish(Deadline deadline) {
  // The child stays unreaped until its group is killed, so that its id cannot have passed to another process.
  for (siginfo_t ended{}; Clock::now() < deadline; std::this_thread::sleep_for(std::chrono::microseconds(200))) {
    if (waitid(P_PID, id_, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0) break;
  }
  const int status = kill_and_reap();
  if (WIFSIGNALED(status)) return fmt::format("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("exit status {}", WEXITSTATUS(status));
}

int ChildProcess::kill_and_reap() {
  kill(-id_, SIGKILL);
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  return status;
}

}  // namespace tw::toolchain
