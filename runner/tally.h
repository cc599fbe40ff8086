#pragma once

#include <optional>
#include <vector>

#include "runner/outcome.h"

namespace tw::runner {

/// Whether a batch of samples was taken under a thermal or hardware slowdown.
bool is_slowed(const Outcome& batch);

/// Joins the batches of one program's samples, and keeps apart those that were slowed.
class Tally {
 public:
  struct Pile {
    std::vector<double> samples_us;
    double spent_us = 0;               ///< On the samples, and on preparing for them.
    std::vector<Readings> conditions;  ///< Of each batch.
  };

  /// A batch that is not Ok becomes the outcome.
  void add(const Outcome& batch);

  bool ok() const { return !failure_; }
  const Pile& sound() const { return sound_; }
  const Pile& slowed() const { return slowed_; }

  /// The sound samples and their conditions; the slowed ones only if there are no others.
  Outcome outcome() const;

 private:
  Pile sound_;
  Pile slowed_;
  std::optional<Outcome> failure_;
};

}  // namespace tw::runner
