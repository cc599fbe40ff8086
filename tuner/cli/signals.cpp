#include "tuner/cli/signals.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>

#include "tuner/cli/commands.h"

namespace tw::tuner::cli {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<bool> interrupted = false;
std::atomic<bool> owes_json = false;

void ask_to_stop(int /*signal*/) {
  // The rest of 2 s is for the system to free large tensors.
  constexpr itimerval kGrace{.it_value = {.tv_sec = 1, .tv_usec = 300'000}};
  if (!interrupted.exchange(true)) setitimer(ITIMER_REAL, &kGrace, nullptr);
}

void write_if_room(int stream, std::string_view text) {
  pollfd request{.fd = stream, .events = POLLOUT};
  if (poll(&request, 1, 0) <= 0) return;
  [[maybe_unused]] const ssize_t written = write(stream, text.data(), text.size());
}

[[noreturn]] void stop_now(int /*signal*/) {
  write_if_room(STDERR_FILENO, "\ninterrupted; finished trials are kept, and `tune best` has the best so far\n");
  if (owes_json) write_if_room(STDOUT_FILENO, "{\"error\":\"interrupted\"}\n");
  _exit(static_cast<int>(Exit::Interrupted));
}

/// Else a worker's socket would take the number of a closed stream, and get its text. Writes to these still fail.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

}  // namespace

runner::Interruption watch_signals(bool json) {
  fill_closed_streams();
  owes_json = json;
  std::signal(SIGALRM, stop_now);
  std::signal(SIGINT, ask_to_stop);
  std::signal(SIGTERM, ask_to_stop);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) std::signal(SIGHUP, ask_to_stop);  // Not under nohup.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, children would leave no status.
  return {&interrupted};
}

void begin_reply() {
  owes_json = false;
  if (!interrupted) std::signal(SIGPIPE, SIG_DFL);
}

}  // namespace tw::tuner::cli
