#include "runner/toolchain/child_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "compiler/source/error.h"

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

bool await_event(pollfd request, Deadline deadline, const Interruption& interruption) {
  constexpr int kSliceMilliseconds = 25;
  for (;;) {
    interruption.throw_if_requested();
    // Input that is there counts even past the deadline: it may be this process that was stopped.
    const bool late = Clock::now() >= deadline;
    if (poll(&request, 1, late ? 0 : kSliceMilliseconds) > 0) return true;
    if (late) return false;
  }
}

struct Exec {
  std::vector<char*> arguments;
  std::vector<char*> environment;
  std::vector<launch::Descriptor> descriptors;  ///< What become 0, 1, 2 and so on; the last is the lifeline.
  bool outlives_us = false;
  volatile int failure = 0;  ///< The child's errno.
};

void close_from(int first) {
#ifdef SYS_close_range
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
#endif
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const auto end = static_cast<int>(std::min<rlim_t>(files.rlim_cur, 1 << 16));
  for (int descriptor = first; descriptor < end; ++descriptor) close(descriptor);
}

/// Runs in the child, on this process's memory, so it makes only system calls.
[[noreturn]] void become(Exec& exec) {
  setpgid(0, 0);
  const int count = static_cast<int>(exec.descriptors.size());
  for (int number = 0; number < count; ++number) dup2(exec.descriptors[number].get(), number);
  if (!exec.outlives_us) {
    // Linux signals a pipe's owner when the last writer goes. Unlike PR_SET_PDEATHSIG, that reaches grandchildren.
    fcntl(count - 1, F_SETOWN, -getpid());
    fcntl(count - 1, F_SETSIG, SIGKILL);
    fcntl(count - 1, F_SETFL, O_ASYNC);
    [[maybe_unused]] const ssize_t allowed = write(open("/proc/self/oom_score_adj", O_WRONLY), "1000", 4);
  }
  close_from(count);
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);

  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTTOU);  // Else a terminal may stop a background group that writes to it.
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
  execvpe(exec.arguments[0], exec.arguments.data(), exec.environment.data());
  exec.failure = errno;
  _exit(127);
}

/// posix_spawn cannot tie the lifeline, and fork would copy the page tables of a large process.
pid_t spawn(Exec& exec) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);  // No handler of ours may run in the child.
  const pid_t id = vfork();                     // NOLINT(bugprone-unsafe-functions)
  if (id == 0) become(exec);
  if (id < 0) exec.failure = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return id;
}

}  // namespace

Deadline deadline_in(double seconds) {
  constexpr double kYear = 3.2e7;
  return Clock::now() +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(std::min(seconds, kYear)));
}

bool await_input(int descriptor, Deadline deadline, const Interruption& interruption) {
  return await_event({.fd = descriptor, .events = POLLIN}, deadline, interruption);
}

bool await_room(int descriptor, Deadline deadline, const Interruption& interruption) {
  return await_event({.fd = descriptor, .events = POLLOUT}, deadline, interruption);
}

ChildProcess::ChildProcess(const Command& command)
    : interruption_(command.interruption), seconds_to_die_(command.seconds_to_die) {
  const auto cannot_start = [&](int cause) {
    return Error({}, fmt::format("cannot start '{}': {}", command.arguments[0], std::strerror(cause)));
  };
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw cannot_start(errno);
  const launch::Descriptor far_end(ends[0]);
  lifeline_ = launch::Descriptor(ends[1]);
  const launch::Descriptor null(open("/dev/null", O_RDWR | O_CLOEXEC));
  if (null.get() < 0) throw cannot_start(errno);

  std::vector<int> given = command.descriptors;
  given.insert(given.begin(), null.get());
  given.resize(std::max<size_t>(given.size(), 3), null.get());
  given.push_back(far_end.get());

  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = environment_with(command.environment);
  Exec exec{null_terminated(arguments), null_terminated(environment), {}, command.outlives_us};
  // Copies above the child's numbers, so that placing one does not overwrite another.
  for (const int descriptor : given) {
    const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, static_cast<int>(given.size()));
    if (copy < 0) throw cannot_start(errno);
    exec.descriptors.emplace_back(copy);
  }
  id_ = spawn(exec);
  if (exec.failure == 0) return;
  if (id_ > 0) kill_and_reap();
  throw cannot_start(exec.failure);
}

ChildProcess::~ChildProcess() {
  if (id_ != 0) kill_and_reap();
}

std::string ChildProcess::finish(Deadline deadline) {
  const bool ended = await_end(deadline, interruption_);
  const int status = kill_and_reap();
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status) == 0 ? "" : fmt::format("exit status {}", WEXITSTATUS(status));
  const int signal = WTERMSIG(status);
  killed_from_outside_ = ended && (signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP);
  return fmt::format("signal {} ({})", signal, strsignal(signal));
}

/// The child stays unreaped, so that its id cannot pass to another process before its group is killed.
bool ChildProcess::await_end(Deadline deadline, const Interruption& interruption) const {
  using std::chrono::microseconds;
  for (microseconds nap(50);; nap = std::min(nap * 3 / 2, microseconds(2000))) {
    siginfo_t ended{};
    if (waitid(P_PID, id_, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0) return true;
    if (Clock::now() >= deadline || interruption.requested()) return false;
    std::this_thread::sleep_for(nap);
  }
}

int ChildProcess::kill_and_reap() {
  constexpr double kSecondsIfInterrupted = 0.25;
  kill(-id_, SIGKILL);
  int status = SIGKILL;
  if (await_end(deadline_in(kSecondsIfInterrupted), {}) || await_end(deadline_in(seconds_to_die_), interruption_)) {
    waitpid(id_, &status, WNOHANG);
  } else {
    std::thread([id = id_] { waitpid(id, nullptr, 0); }).detach();
  }
  id_ = 0;
  return status;
}

}  // namespace tw::toolchain
