#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tuner/judge.h"
#include "tuner/scoreboard.h"

namespace tw::tuner {

/// The least of many noisy times is partly luck, so the fastest few programs are timed again, side by side on one
/// station. Those rounds become their stored times, so that this run, the next and `best` rank by the same figures.
class Final {
 public:
  /// Commits the trials that have changed, and marks the outcomes of the other keys as beaten.
  using Commit = std::function<void(const std::vector<results::Trial>&, const std::vector<std::string>& beaten)>;

  Final(const Plan& plan, const runner::Device& device, Judge& judge, TuningResult& result, Listener& listener,
        Commit commit);

  /// Keeps the builds of the fastest trials that it is offered, to spare building them again.
  void offer(const Contender& contender);

  /// The problem's stored winner, which is not on the board. It runs in the final only to decide which of the two
  /// winners is served, as times from different finals are not comparable. Its own times stay as they are.
  void invite(Candidate champion) { champion_ = Contender{std::move(champion)}; }

  /// Holds a final unless the finalists have had theirs. Beyond the least number of rounds it goes on while they are
  /// too close to call and `has_time` allows.
  void run(const std::function<bool()>& has_time);

  /// Reads the counters of the finalists that have none.
  void count();

 private:
  using Field = std::vector<Contender*>;

  bool has_been_held(const std::vector<std::string>& keys) const;
  bool build_champion();
  Contender& contender_of(const std::string& key);
  Field field_of(const std::vector<std::string>& keys);
  bool race(const Field& field, const std::function<bool()>& has_time);
  void disqualify(Contender& contender, results::Outcome failure);
  void conclude(const std::string& final, std::vector<std::string> changed, std::vector<std::string> beaten = {});

  const Plan& plan_;
  const runner::Device& device_;
  Judge& judge_;
  Scoreboard& board_;
  Surroundings& surroundings_;
  Listener& listener_;
  Commit commit_;
  std::chrono::steady_clock::time_point search_start_ = std::chrono::steady_clock::now();
  std::map<std::string, Contender> contenders_;  ///< By their outcomes' keys.
  std::optional<Contender> champion_;
};

}  // namespace tw::tuner
