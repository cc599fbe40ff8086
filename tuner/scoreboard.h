#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/records.h"
#include "tuner/space.h"

namespace tw::tuner {

/// A config that was timed.
struct Standing {
  Arguments config;
  std::string key;  ///< Its outcome's.
  double time_us = 0;
  double spread = 0;
  std::optional<results::Resources> resources;
  int64_t rounds = 0;  ///< In the board's final; 0 if it was not in it.
  bool tie = false;    ///< It was, and no difference from the winner is claimed. The winner itself is no tie.
  results::Readings counters;
};

/// The control kernel's time among a round's conditions.
std::optional<double> control_us(const results::Readings& conditions);

/// The configs that failed for one cause.
struct Failures {
  results::Status status = results::Status::Wrong;
  std::string reason;
  int64_t count = 0;
  Arguments example;
  std::string message;  ///< The example's.
};

/// The trials of one run on one problem. Of those that were never built, it keeps only a count and an example.
class Scoreboard {
 public:
  void add(const Arguments& config, const results::Trial& trial, bool reused);
  /// Replaces the outcome of that key, for every config that shares it.
  void revise(const results::Outcome& outcome);

  /// Ranks the members of that final before all others, and marks all but its fastest as beaten.
  /// Returns the keys that were not marked so before.
  std::vector<std::string> crown(const std::string& final);

  /// Null unless a trial with code has that key.
  const results::Outcome* find(const std::string& key) const;
  /// The first config that gave that key.
  const Arguments& config_of(const std::string& key) const { return built_.at(key).configs.front(); }
  /// One for each program that has a time.
  std::vector<const results::Outcome*> timed() const;
  /// The keys of the members of the final, the winner's first.
  std::vector<std::string> finalists() const;

  int64_t count(results::Status status) const;
  int64_t total() const;
  int64_t reused() const { return reused_; }
  /// The distinct programs among the configs that gave code.
  int64_t programs() const { return std::ssize(built_); }
  /// The configs that share an earlier one's outcome, as they give the same code.
  int64_t twins() const { return twins_; }
  /// The least time that any trial has had.
  std::optional<double> best_us() const { return best_us_; }
  /// What the trials were compared with; empty if none ran.
  const results::Answer& answer() const { return answer_; }

  /// The finalists and then the others, each fastest first, with equal times in the store's order.
  std::vector<Standing> ranking() const;
  /// Those of each config that was built for a GPU, in the order of the configs' text.
  std::vector<std::pair<Arguments, results::Resources>> resources() const;
  /// By status, and the commonest first.
  std::vector<Failures> failures() const;
  /// The configs that passed in a sample of their blocks.
  Failures sampled() const;
  /// How many configs agree with each other and not with the answer, if they are most of those that gave a result,
  /// or if the answer looks broken itself.
  std::optional<int64_t> dissenters() const;

 private:
  using Cause = std::pair<results::Status, std::string>;
  struct Built {
    results::Outcome outcome;
    std::vector<Arguments> configs;
  };

  std::map<std::string, Built> built_;
  std::map<Cause, Failures> unbuilt_;
  std::map<results::Status, int64_t> counts_;
  int64_t reused_ = 0;
  int64_t twins_ = 0;
  std::optional<double> best_us_;
  results::Answer answer_;
  std::string final_;
};

}  // namespace tw::tuner
