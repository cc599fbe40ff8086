#pragma once

#include <optional>
#include <string>
#include <vector>

#include <set>
#include "compiler/language/kernel.h"
#include "runner/device.h"
#include "tuner/space.h"

namespace tw::tuner {

struct DerivedSpace {
  std::vector<Axis> axes;  ///< Each ascends. Empty if there is nothing to search.
  std::vector<std::string> rules;
  Arguments start;  ///< The config with the kernel's defaults, and likely values where there are none.
};

/// A space over the tunables and knobs that `fixed` leaves open, and that change the code for this target.
/// `suggested` gives values for parameters with no default. Nothing if the kernel cannot be read, or if it lacks an
/// argument that belongs to the problem. A tunable that is `kept` has an axis even of one value. Throws Interrupted.
std::optional<DerivedSpace> derive_space(const language::Kernel& kernel, const Target& target, const Arguments& fixed,
                                         const Arguments& suggested = {}, runner::Interruption interruption = {},
                                         const std::set<std::string>& kept = {});

}  // namespace tw::tuner
