#pragma once

#include <map>
#include <optional>
#include <string>

#include "results/store.h"
#include "tuner/candidate.h"

namespace tw::tuner {

/// Spares a later run the generation of code whose trial is stored. A shortcut holds while the kernel's files, the
/// arguments, the target, the answer and the build of this program are all as they were. One thread calls it.
class Shortcuts {
 public:
  /// With no store or no `build`, there are none. The plan must outlive it.
  Shortcuts(const Plan& plan, const Target& target, const results::Store* store, const std::string& build,
            const std::string& setting);

  /// The candidate as it was once its tensors had been held to the answer's, but not compiled and with no key.
  std::optional<Candidate> recall(const Arguments& config);

  /// Of such a candidate that is compiled or refused. Nothing if it has findings, which every run should report.
  std::optional<results::Shortcut> make(const Candidate& candidate);

 private:
  std::string slot_of(const Arguments& config) const;
  std::string basis_of(const std::string& imports);

  const Plan& plan_;
  const results::Store* store_;
  std::string task_;
  std::string circumstances_;
  std::map<std::string, std::string> texts_;  ///< The hash of the kernel's files, by its imports.
};

}  // namespace tw::tuner
