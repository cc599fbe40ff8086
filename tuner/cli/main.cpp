#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "compiler/source/error.h"
#include "results/database.h"
#include "runner/station.h"
#include "runner/worker.h"
#include "tuner/cli/command_line.h"
#include "tuner/cli/console.h"
#include "tuner/cli/signals.h"
#include "tuner/json.h"

namespace tw::tuner::cli {
namespace {

Reply failure(Exit exit, const std::string& message) {
  say(message);
  return {.exit = exit, .json = {{"error", {message}}}};
}

Reply run(const std::vector<std::string>& words, runner::Interruption interruption) {
  try {
    Invocation invocation = parse_command_line(words);
    invocation.flags.device_options.interruption = interruption;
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
  } catch (const runner::NodeLost& loss) {
    return failure(Exit::Lost, Error({}, loss.what(), "the same command resumes the job").what());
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
  // Read from the words, so that a command line that does not parse gets its JSON too.
  const bool json = std::ranges::count(words, "--json") > 0;
  const runner::Interruption interruption = watch_signals(json);
  const Reply reply = run(words, interruption);
  const std::string output = json && !reply.silent ? to_json({reply.json}) + "\n" : reply.text;
  begin_reply();
  std::fwrite(output.data(), 1, output.size(), stdout);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    say("error: cannot write to stdout: " + std::generic_category().message(errno));
    return Exit::BadInput;
  }
  return interruption.requested() ? Exit::Interrupted : reply.exit;
}

}  // namespace
}  // namespace tw::tuner::cli

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == tw::runner::kWorkerArgument) return tw::runner::worker_main();
  return static_cast<int>(tw::tuner::cli::run_and_print({argv + 1, argv + argc}));
}
