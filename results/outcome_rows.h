#pragma once

#include <optional>
#include <string>

#include "results/database.h"
#include "results/records.h"

// An outcome in the tables `outcomes`, `answers`, `resources` and `costs`.
namespace tw::results {

struct OutcomeRow {
  int64_t id = 0;  ///< 0 until it is stored.
  Outcome outcome;
  int64_t judged = 0;   ///< When a final last set `Outcome::beaten`, in microseconds since 1970.
  std::string revoked;  ///< The `measurement` of the right outcome that this failure replaced.

  bool operator==(const OutcomeRow&) const = default;
};

/// Tells one timing of a program from another, whatever finals have added since. Empty unless the outcome is right.
std::string measurement(const Outcome& outcome);

Status read_status(const Database& database, const std::string& text);

OutcomeRow read_outcome(const Database& database, int64_t id);
std::optional<OutcomeRow> find_outcome_row(const Database& database, const std::string& key, const std::string& answer);

/// Replaces the row of that id, or adds one and sets the id.
void write_outcome(const Database& database, OutcomeRow& row);

}  // namespace tw::results
