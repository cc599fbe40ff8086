#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tuner/judge.h"
#include "tuner/scoreboard.h"

namespace tw::tuner {

/// The least of many noisy times is partly luck, so the fastest few programs on a CPU are timed again, in turns.
/// The new rounds join the stored outcome, so that this run, the next and `best` rank by the same figures.
class Final {
 public:
  Final(const Plan& plan, const runner::Device& device, Judge& judge, Scoreboard& board, Listener& listener);

  /// Keeps the builds of the fastest trials that it is offered, to spare building them again.
  void offer(const Candidate& candidate, const Build& build);

  /// Revises the board, and gives `record` each trial that changes.
  void run(const std::function<bool()>& time_is_up, const std::function<void(const results::Trial&)>& record);

 private:
  struct Contender {
    Candidate candidate;
    Build build;
  };

  std::vector<Standing> finalists() const;
  std::vector<Contender*> field_of(const std::vector<Standing>& finalists);
  bool time_again(Contender& contender);

  const Plan& plan_;
  const runner::Device& device_;
  Judge& judge_;
  Scoreboard& board_;
  Listener& listener_;
  std::map<std::string, Contender> contenders_;  ///< By their outcomes' keys.
};

}  // namespace tw::tuner
