#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/report_file.h"
#include "tuner/tuning.h"

namespace tw::tuner {

/// A fact of the environment that is not as it was.
struct Discrepancy {
  std::string name;
  std::string reported;
  std::string here;

  bool operator==(const Discrepancy&) const = default;
};

struct Figure {
  std::string name;
  std::string unit;  ///< "us", "x" for a ratio, or empty for a count.
  double reported = 0;
  std::optional<double> here;
  bool holds = false;
  std::string note;  ///< Why it could not be measured, or what was.
};

struct Reproduction {
  std::vector<Discrepancy> discrepancies;
  std::vector<Figure> figures;
};

struct ReproductionOptions {
  std::string report;  ///< Its path.
  /// A figure holds if it is within this share of the reported one, or if the rounds cannot tell the two apart.
  double threshold = 0.05;
  bool retune = false;  ///< Whether the search runs again too.
  TuningOptions tuning;
};

/// Measures a reported problem's figures again. With no winner, it runs an example of each failure instead.
/// Throws Error and Interrupted.
Reproduction reproduce(const ReportedProblem& reported, const runner::Device& device,
                       const ReproductionOptions& options, Listener& listener);

}  // namespace tw::tuner
