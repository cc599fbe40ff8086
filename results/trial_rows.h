#pragma once

#include <optional>
#include <string>

#include "results/outcome_rows.h"

// A trial in the tables `trials`, `problems`, `sources` and `series`.
namespace tw::results {

std::optional<int64_t> find_problem(const Database& database, const Problem& problem);

// These give the id of the row, which they add if it is missing.
int64_t save_problem(const Database& database, const Problem& problem);
int64_t save_source(const Database& database, const std::string& text);

struct TrialRow {
  int64_t problem = 0;
  std::string config;
  std::string code;
  std::string path;
  int64_t source = 0;
  std::string compiler;
  std::string created;  ///< Empty for now, or for when the trial that it replaces was.
};

/// Replaces the trial of that problem, config, code, answer and timing method, and those of other code from the same
/// source and compiler. A new trial shares any dispute over its answer. What is already there is not written.
void write_trial(const Database& database, const TrialRow& trial, const OutcomeRow& outcome);

bool is_disputed(const Database& database, int64_t problem, const std::string& answer);
void write_dispute(const Database& database, int64_t problem, const std::string& answer, bool disputed);

}  // namespace tw::results
