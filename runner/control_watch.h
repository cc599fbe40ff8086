#pragma once

#include <chrono>
#include <optional>

#include "runner/outcome.h"

namespace tw::runner {

class Session;

/// Decides when a device's control kernel is timed, and remembers its latest time.
class ControlWatch {
 public:
  using Clock = std::chrono::steady_clock;

  /// Whether it was never timed, or so long ago that timing it takes no more than a fiftieth of the time.
  bool is_due() const { return Clock::now() >= due_; }

  /// Times it, if the session has one. A failure only leaves no time, and a few in a row end the attempts.
  void update(Session& session, double timeout_seconds);

  /// Puts the latest time among the conditions of an outcome that has samples.
  void stamp(Outcome& outcome) const;

 private:
  Clock::time_point due_;
  std::optional<double> latest_us_;
  int failures_ = 0;
};

}  // namespace tw::runner
