#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "tuner/cli/commands.h"
#include "tuner/cli/findings.h"
#include "tuner/tuning.h"

// What the program says on stderr.
namespace tw::tuner::cli {

/// Writes a line.
void say(const std::string& line);
void say_warning(const std::string& warning);

/// Opens the device of --device, and says which it is if the choice was left to us.
std::unique_ptr<runner::Device> open_and_announce(const Flags& flags);

/// Says each stage and warning, and nothing of trials.
class Stages final : public Listener {
 public:
  void on_stage(const std::string& stage) override { say(stage); }
  void on_warning(const std::string& warning) override { say_warning(warning); }
  void on_trial(const Arguments& /*config*/, const results::Outcome& /*outcome*/, bool /*reused*/,
                const Scoreboard& /*board*/) override {}
};

/// On a terminal, one line that is rewritten, and erased at the end. Elsewhere, a line for each candidate that ran.
/// Warnings come as they are found, and the other findings at the end.
class Progress final : public Listener {
 public:
  /// In a `guided` search, a config with another's code is not counted. A run that shares stderr with others has a
  /// `label`, which starts each of its lines, and rewrites none.
  explicit Progress(const Plan& plan, bool guided = false, std::string label = {});
  ~Progress() override;

  void on_stage(const std::string& stage) override;
  void on_warning(const std::string& warning) override;
  void on_priors(const PriorCount& priors) override;
  void on_generated(const Arguments& config, const Findings& findings) override;
  void on_trial(const Arguments& config, const results::Outcome& outcome, bool reused,
                const Scoreboard& board) override;

 private:
  std::string position(const Scoreboard& board) const;

  const Plan& plan_;
  bool guided_;
  std::string label_;
  bool live_;
  int64_t twins_ = 0;
  FindingsReport findings_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace tw::tuner::cli
