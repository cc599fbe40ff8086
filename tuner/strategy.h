#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "compiler/source/span.h"
#include "tuner/search/guidance.h"
#include "tuner/space.h"

namespace tw::tuner {

/// Decides in which order the configs of a space are tried. For one thread at a time.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// The number of a config that it has not yet proposed; nothing once it can find no more. It may be called again
  /// before earlier proposals are observed, and then keeps away from them.
  virtual std::optional<uint64_t> propose() = 0;

  /// In any order. A config that was never proposed may be observed too, and a later word on a config replaces an
  /// earlier one.
  virtual void observe(uint64_t /*index*/, const Observation& /*observation*/) {}

  /// Whether further trials are unlikely to find a faster config. `propose` goes on regardless.
  virtual bool converged() const { return false; }

  /// Whether `propose` last returned nothing without having looked at every config.
  virtual bool gave_up() const { return false; }
};

/// Throws Error, at `place`, unless there is a strategy of that name.
void require_strategy(const std::string& name, const Span& place);

/// A seed and the same observations give the same proposals every time. `exhaustive` and `random` heed only the rules
/// and `stop`. Throws Error for an unknown name.
std::unique_ptr<Strategy> make_strategy(const std::string& name, const Space& space, uint64_t seed);
std::unique_ptr<Strategy> make_strategy(const std::string& name, const Space& space, uint64_t seed,
                                        const Guidance& guidance);

}  // namespace tw::tuner
