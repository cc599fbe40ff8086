#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "compiler/source/error.h"
#include "results/database.h"
#include "runner/worker.h"
#include "tuner/cli/command_line.h"
#include "tuner/cli/console.h"
#include "tuner/json.h"

namespace tw::tuner::cli {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<bool> interrupted = false;

/// Ctrl-C and SIGTERM ask the command to stop. One that waits where it cannot hear, on a lock or a pipe, is ended.
runner::Interruption watch_signals() {
  constexpr unsigned kGraceSeconds = 5;
  const auto ask_to_stop = [](int /*signal*/) {
    if (!interrupted.exchange(true)) alarm(kGraceSeconds);
  };
  std::signal(SIGALRM, [](int /*signal*/) { _exit(static_cast<int>(Exit::Interrupted)); });
  std::signal(SIGINT, ask_to_stop);
  std::signal(SIGTERM, ask_to_stop);
  std::signal(SIGXFSZ, [](int /*signal*/) {});  // A write past ulimit -f then fails, and says so.
  return {&interrupted};
}

Reply failure(Exit exit, const std::string& message) {
  say(message);
  return {.exit = exit, .json = {{"error", {message}}}};
}

Reply run(const std::vector<std::string>& words) {
  try {
    Invocation invocation = parse_command_line(words);
    invocation.flags.device_options.interruption = watch_signals();
    return invocation.command(invocation.flags);
  } catch (const runner::Interrupted&) {
    return failure(Exit::Interrupted, "interrupted");
  } catch (const results::StoreInterrupted&) {
    return failure(Exit::Interrupted, "interrupted");
  } catch (const Error& error) {
    say_findings(findings_of(error));
    return failure(Exit::BadInput, error.what());
  } catch (const results::StoreError& error) {
    return failure(Exit::BadInput, Error({}, error.what(), error.hint()).what());
  } catch (const std::bad_alloc&) {
    return failure(Exit::No, "error: out of memory");
  } catch (const std::runtime_error& error) {
    return failure(Exit::No, fmt::format("error: {}", error.what()));
  } catch (const std::exception& fault) {
    say_findings(findings_of(fault));
    return failure(Exit::No, fmt::format("internal error in Tilewright: {}", fault.what()));
  }
}

Exit run_and_print(const std::vector<std::string>& words) {
  const Reply reply = run(words);
  // Read from the words, so that a command line that does not parse gets its JSON too.
  const bool json = std::ranges::count(words, "--json") > 0;
  const std::string output = json ? to_json({reply.json}) + "\n" : reply.text;
  std::fwrite(output.data(), 1, output.size(), stdout);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    say("error: cannot write to stdout: " + std::generic_category().message(errno));
    return Exit::BadInput;
  }
  return interrupted ? Exit::Interrupted : reply.exit;
}

}  // namespace
}  // namespace tw::tuner::cli

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == tw::runner::kWorkerArgument) return tw::runner::worker_main();
  return static_cast<int>(tw::tuner::cli::run_and_print({argv + 1, argv + argc}));
}
