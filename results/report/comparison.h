#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/survey.h"

// The winners of two stores, problem by problem.
namespace tw::results {

/// `Broken` had a winner and has none; `Mended` is the reverse.
enum class Verdict : uint8_t { Same, Faster, Slower, Inconclusive, Broken, Mended };

std::string_view to_string(Verdict verdict);

struct Change {
  const Campaign* before = nullptr;
  const Campaign* after = nullptr;
  Verdict verdict = Verdict::Inconclusive;
  std::string why;  ///< For Inconclusive.
  std::optional<double> before_us;
  std::optional<double> after_us;
  std::optional<double> chance;  ///< Of so large a difference between two kernels that are equally fast.
  std::optional<double> drift;   ///< Of the control kernel's time: 0.1 for 10% slower.
  bool edited = false;           ///< Whether the kernel's text differs.
};

/// It points into the campaigns that it was made of.
struct Comparison {
  std::vector<Change> changes;
  std::vector<const Campaign*> only_before;
  std::vector<const Campaign*> only_after;
  std::vector<std::string> warnings;

  bool has_regression() const;
};

/// `threshold` is the least change in time that counts: 0.05 for 5%.
Comparison compare_campaigns(const std::vector<Campaign>& before, const std::vector<Campaign>& after, double threshold);

}  // namespace tw::results
