#include "tuner/cli/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "tuner/cli/summary.h"

namespace tw::tuner::cli {
namespace {

using results::Status;

void write_text(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

bool is_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

/// Cuts the text to the terminal's width: a line that wraps cannot be rewritten.
void rewrite_line(const std::string& text) {
  winsize size{};
  const size_t columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  write_text("\r" + text.substr(0, columns - 1) + "\x1b[K");
}

}  // namespace

void say(const std::string& line) { write_text(line + "\n"); }

void say_warning(const std::string& warning) {
  if (is_terminal()) rewrite_line("");
  say("warning: " + warning);
}

std::unique_ptr<runner::Device> open_and_announce(const Flags& flags) {
  auto device = runner::open_device(flags.device, flags.device_options);
  if (flags.device == "auto") say("using " + describe(device->info()));
  return device;
}

Progress::Progress(const Plan& plan, bool guided, std::string label)
    : plan_(plan), guided_(guided), label_(std::move(label)), live_(label_.empty() && is_terminal()) {}

Progress::~Progress() {
  if (live_) rewrite_line("");
  for (const std::string& line : findings_.conclusion()) say(line);
}

void Progress::on_generated(const Arguments& config, const Findings& findings) {
  for (const std::string& warning : findings_.add(findings, tuner::describe(config))) {
    if (live_) rewrite_line("");
    say(warning);
  }
}

void Progress::on_priors(const PriorCount& priors) {
  say(label_ + fmt::format("guided by {} stored trials from {} earlier task{} of this kernel; --cold ignores them",
                           priors.trials, priors.tasks, priors.tasks == 1 ? "" : "s"));
}

void Progress::on_stage(const std::string& stage) { live_ ? rewrite_line(stage) : say(label_ + stage); }

void Progress::on_warning(const std::string& warning) { say_warning(label_ + warning); }

void Progress::on_trial(const Arguments& config, const results::Outcome& outcome, bool reused,
                        const Scoreboard& board) {
  const bool uncounted = guided_ && std::exchange(twins_, board.twins()) < board.twins();
  if (live_) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    const std::string best = board.best_us() ? "best " + format_time(*board.best_us()) + "; " : "";
    rewrite_line(fmt::format("{} {:.0f} s; {}{}", position(board), elapsed.count(), best, format_counts(board)));
  } else if (!reused && !uncounted && outcome.status != Status::Pruned) {
    const std::optional<double> time = time_us(outcome);
    say(label_ + fmt::format("{} {}: {}", position(board), describe_config(config),
                             time ? format_time(*time) : std::string(to_string(outcome.status))));
  }
}

/// The total is a bound: how many configs the rules reject is not known beforehand.
std::string Progress::position(const Scoreboard& board) const {
  const int64_t free = board.count(Status::Pruned) + twins_;
  const std::optional<int64_t>& budget = plan_.settings.budget.candidates;
  if (guided_ && !budget) return fmt::format("[{}]", board.total() - free);
  const uint64_t left = plan_.space.size() - free;
  return fmt::format("[{}/{}]", board.total() - free, std::min<uint64_t>(left, budget.value_or(left)));
}

}  // namespace tw::tuner::cli
