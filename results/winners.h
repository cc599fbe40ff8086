#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/database.h"
#include "results/records.h"

namespace tw::results {

/// Narrows a problem's winners to some of the kernel's texts, so that the work does not grow with its edits.
struct SourceChoice {
  int64_t latest = -1;              ///< Those of that many of the latest series; all if negative.
  std::optional<std::string> text;  ///< And this one.
};

/// As `Store::winners`, for the problem with that id.
std::vector<Trial> read_winners(const Database& database, int64_t problem, const SourceChoice& sources);

}  // namespace tw::results
