#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/plan.h"

// Counting a space's configs by what would become of them, with nothing built or run.
namespace tw::tuner {

struct Rejection {
  Arguments config;
  std::string message;
};

/// The configs that fail for one reason.
struct Cause {
  std::string status;  ///< "rule", "pruned" or "compile_error".
  std::string reason;  ///< A rule's text, or as a trial's.
  double count = 0;
  std::vector<Rejection> seen;  ///< Not empty. All of them if the census is exact and the space is small.
};

/// Each config counts once: for the first rule that it breaks, for the compiler's refusal, or as legal.
struct Census {
  bool rules_exact = true;  ///< Else the counts of the rules, and `allowed`, are estimates from a sample.
  bool exact = true;        ///< The same for all other counts.
  double allowed = 0;       ///< By the rules.
  double legal = 0;
  double programs = 0;        ///< Distinct ones, among the legal configs.
  std::vector<Cause> causes;  ///< The largest first.
  int64_t compiled = 0;       ///< How many of the allowed configs were taken to source text.
  std::vector<Arguments> legal_seen;
};

struct CensusOptions {
  int jobs = 1;
  /// The most configs to take to source text. By default: all, up to a few thousand; past that, a few hundred.
  std::optional<int64_t> sample;
  runner::Interruption interruption;
};

/// Of the device it uses only `generate`. The plan's seed repeats a sample. Throws Interrupted, and Error if a rule
/// does.
Census take_census(const Plan& plan, const runner::Device& device, const CensusOptions& options);

}  // namespace tw::tuner
