#pragma once

#include <optional>
#include <string>

#include "results/store.h"
#include "runner/device.h"

namespace tw::tuner {

using python::Arguments;

struct Query {
  language::Kernel kernel;
  Arguments problem;
  Arguments globals;
  Arguments pass_configs;
};

struct Winner {
  Arguments config;
  results::Trial trial;
  bool same_code = true;     ///< False if the kernel is as it was, but this compiler makes other code of it.
  results::Problem problem;  ///< That it is stored under, which may be spelled otherwise than the query's.
};

struct Lookup {
  std::optional<Winner> winner;
  std::string miss;  ///< Why there is none.
};

/// The best stored config of a problem on this device model and thread count, by the device's own timing method if
/// there is one. A trial counts if the kernel, as it is now, generates the trial's code for it. So paths, comments and
/// the spelling of defaults do not matter; edits do.
Lookup look_up(const results::Store& store, const Query& query, const runner::Device& device);

}  // namespace tw::tuner
