#pragma once

#include <string>

#include "tuner/json.h"

namespace tw::tuner {

/// What `tune bench` times beside a winner.
struct Baseline {
  enum class Kind : uint8_t { Auto, None, Blas, Copy, Kernel };

  Kind kind = Kind::Auto;
  std::string kernel;  ///< As `Job::kernel`.
  Arguments config;    ///< Of that kernel.
  Span place;
};

/// A job's `baseline`. Throws Error.
Baseline read_baseline(const JsonNode& node);
/// What follows `--baseline`. Throws Error.
Baseline parse_baseline(const std::string& text);
/// As a job says it, with `kernel` in place of its own.
Literal to_literal(const Baseline& baseline, const std::string& kernel);

}  // namespace tw::tuner
