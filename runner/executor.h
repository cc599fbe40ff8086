#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/launch/recipe.h"

namespace tw::runner {

/// The part of a device that lives in a worker, set up for one set of tensors.
/// Methods throw launch::Failure if the kernel is at fault, and Error if the machine is.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Loads a binary, runs it once from the initial tensors, and puts the regions that it may write in the results.
  /// Describes a write in an input's region, if one was possible and happened.
  virtual std::optional<std::string> run(const std::string& image, const launch::Recipe& recipe) = 0;

  /// Loads a binary that has run before, to be timed.
  virtual void load(const std::string& image, const launch::Recipe& recipe) = 0;

  /// Times the binary that was loaded last. Before each sample, tensors that it both reads and writes are restored.
  virtual std::vector<double> time(int count) = 0;
};

}  // namespace tw::runner
