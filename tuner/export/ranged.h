#pragma once

#include <map>
#include <string>
#include <vector>

#include "deploy/program.h"
#include "tuner/export/holding.h"

namespace tw::tuner {

/// A config's binary with run-time sizes, which has passed its checks.
struct Variant {
  deploy::Program program;
  std::string condition;  ///< For which sizes it serves.
  SizeValues anchor;      ///< Sizes that it serves.
};

/// The sizes that a problem's binaries should take at run time: the job's, and those that the kernel declares.
DynamicSizes dynamic_sizes_of(const Holding& holding, const std::list<Holding>& all);

/// Makes the binaries that cover a range. A kernel whose Python branches on a size needs one for each branch; and where
/// a size is a row's length, one more that may take its rows to be aligned. On a CPU, a gemm's small sizes get one too.
class Ranger {
 public:
  Ranger(const runner::Device& device, const runner::DeviceOptions& options, Listener& listener)
      : device_(device), options_(options), listener_(listener) {}

  /// Those of the holding's config. Problems that differ only in dynamic sizes share them.
  const std::vector<Variant>& variants(const Holding& holding, const DynamicSizes& sizes);

  /// Checks and times it at its anchor; nothing if it fails there.
  std::optional<double> time_at_anchor(const Holding& holding, const Variant& variant);

  /// Whether a binary was wrong, or a size that a job names could not be dynamic. A warning has said so.
  bool has_failed() const { return has_failed_; }

 private:
  class Maker;

  const runner::Device& device_;
  const runner::DeviceOptions& options_;
  Listener& listener_;
  std::map<std::string, std::vector<Variant>> made_;
  std::map<const Variant*, std::optional<double>> times_us_;
  bool has_failed_ = false;
};

/// The variant's recipe for those sizes.
launch::Recipe recipe_at(const Variant& variant, const SizeValues& values);

}  // namespace tw::tuner
