#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/launch/recipe.h"
#include "runner/library_gemm.h"
#include "runner/outcome.h"

namespace tw::runner {

/// The part of a device that lives in a worker, set up for one set of tensors.
/// Methods throw launch::Failure if the kernel is at fault, and Error if the machine is.
class Executor {
 public:
  virtual ~Executor() = default;

  virtual void load(const std::string& image, const launch::Recipe& recipe) = 0;
  /// Loads a library's product in a binary's place, and gives the library's name.
  virtual std::string load_library(const LibraryGemm& /*product*/) { throw launch::Failure(kNoSuchVariant); }

  /// Runs the binary that was loaded last, once, from the initial tensors, and puts the regions that it may write in
  /// the results. Describes a write in an input's region, if one was possible and happened.
  virtual std::optional<std::string> run() = 0;

  /// Times the binary that was loaded last. Before each sample, tensors that it both reads and writes are restored.
  virtual std::vector<double> time(int count) = 0;

  /// The Outcome::conditions and Outcome::untimed_us of the last `time`.
  virtual Readings conditions() const { return {}; }
  virtual double untimed_us() const { return 0; }

  /// Times a binary that takes no tensors, the same on every call, and leaves the other loaded.
  virtual std::vector<double> time_control(const std::string& /*image*/, const launch::Recipe& /*recipe*/,
                                           int /*count*/) {
    return {};
  }

  /// The hardware's counters for the binary that was loaded last. An Error's cause says why there are none.
  virtual Readings count() { return {}; }
};

}  // namespace tw::runner
