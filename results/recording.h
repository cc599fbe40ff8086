#pragma once

#include <span>
#include <string>

#include "results/database.h"
#include "results/records.h"

// What a run's results do to those that are stored, as `Store` describes it. Each needs a transaction around it.
namespace tw::results {

void record_trials(const Database& database, const Problem& problem, std::span<const Trial> trials);

void record_final(const Database& database, const Problem& problem, std::span<const Trial> finalists,
                  std::span<const std::string> left_out);

void record_dispute(const Database& database, const Problem& problem, const std::string& answer, bool disputed);

}  // namespace tw::results
