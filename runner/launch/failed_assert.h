#pragma once

#include "runner/launch/recipe.h"

namespace tw::launch {

/// A kernel stopped itself. `what()` is the report of its assert.
class FailedAssert : public Failure {
 public:
  using Failure::Failure;
};

/// `recorded` is what a kernel has left: 0, or the place of a report in `reports`, from 1.
inline void throw_if_failed(unsigned recorded, const std::vector<std::string>& reports) {
  if (recorded > 0 && recorded <= reports.size()) throw FailedAssert(reports[recorded - 1]);
}

}  // namespace tw::launch
