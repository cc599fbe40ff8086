#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "compiler/source/span.h"
#include "tuner/space.h"

namespace tw::tuner {

/// Decides in which order the configs of a space are tried.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// The number of a config that it has not yet proposed; nothing once it has proposed them all.
  virtual std::optional<uint64_t> propose() = 0;
};

/// Throws Error, at `place`, unless there is a strategy of that name.
void require_strategy(const std::string& name, const Span& place);

/// A seed gives the same proposals every time. Throws Error for an unknown name.
std::unique_ptr<Strategy> make_strategy(const std::string& name, const Space& space, uint64_t seed);

}  // namespace tw::tuner
