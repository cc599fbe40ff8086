#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "results/database.h"
#include "results/evidence.h"

// A store as people think of it: for each problem, the kernel as it was last tuned, and what came of that.
namespace tw::results {

/// A trial without its texts.
struct TrialLine {
  std::string config;
  std::string created;
  /// Whether it is of the kernel, the compiler and the answer that the winner is, or would be.
  bool current = true;
  bool disputed = false;
  int64_t outcome = 0;  ///< Equal for trials that share theirs.
  Status status = Status::Ok;
  std::string reason;
  std::string message;
  std::optional<double> time_us;  ///< Only if it is Ok.
  std::optional<double> spread;
  std::optional<Cost> cost;
  std::optional<double> registers;
  std::vector<double> samples_us;  ///< Only under Detail::Samples.
};

/// A problem's trials from a file of one name, by one timing method.
struct Campaign {
  Problem problem;
  /// Where the store has none, only the path, the compiler, the timing method and the sources, of the latest trial.
  Manifest manifest;
  std::optional<Trial> winner;
  int64_t judged_us = 0;      ///< When the winner's last final was, since 1970; else 0.
  std::vector<Trial> rivals;  ///< The other programs of that final, with only a config and an outcome.
  std::optional<Listing> listing;
  std::optional<Rematch> rematch;
  std::optional<Advice> advice;
  Readings peaks;
  std::vector<TrialLine> trials;  ///< Oldest first.
};

struct Survey {
  enum class Detail : uint8_t { Winners, Trials, Samples };

  Detail detail = Detail::Trials;
  std::function<bool(const Problem&)> wanted;  ///< Empty for all.
};

/// Problems are in the order in which they were first tuned, and each one's latest campaign is first.
std::vector<Campaign> read_campaigns(const Database& database, const Survey& survey);

}  // namespace tw::results
