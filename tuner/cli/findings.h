#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/compile/compile.h"

namespace tw::tuner::cli {

/// Words what the pass configs brought to light in one compilation, or in many.
class FindingsReport {
 public:
  /// The text of the warnings that no earlier compilation drew. `config` names this one, where there are many.
  std::vector<std::string> add(const Findings& findings, const std::string& config = {});

  /// Each pass's time, summed over the compilations, and where the IR was written.
  std::vector<std::string> conclusion() const;

 private:
  std::set<std::string> warned_;
  std::vector<passes::PassTime> times_;
  int timed_ = 0;
  std::set<std::string> folders_;
};

/// Says all about one compilation on stderr.
void say_findings(const Findings& findings);

}  // namespace tw::tuner::cli
