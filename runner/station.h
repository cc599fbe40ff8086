#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "runner/bench.h"

namespace tw::runner {

/// A call of one of Bench's methods, as data.
struct Order {
  enum class Kind : uint8_t { Check, Measure, Round, Count };

  Kind kind = Kind::Check;
  std::vector<Entrant> entrants;  ///< One, unless it is a round.
  std::optional<double> best_us;
};

/// A process of the cluster has stopped answering, and is of no more use.
class NodeLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A device, of this process or of another, with the bench that it has set up. It serves one thread at a time.
class Station {
 public:
  virtual ~Station() = default;

  /// Its `build` may throw NodeLost, and its `start` is only for the station itself.
  virtual const Device& device() const = 0;

  /// An outcome for each entrant. Throws as Bench does, and NodeLost.
  virtual std::vector<Outcome> run(const std::shared_ptr<const Problem>& problem, const Order& order) = 0;

  /// Lets go of the last problem and its worker.
  virtual void rest() = 0;
};

/// What one process brings to a job.
struct Node {
  std::string host;
  int compilers = 1;
  std::vector<std::unique_ptr<Station>> stations;
};

/// This process, with these devices.
Node own_node(const std::vector<std::shared_ptr<const Device>>& devices, int compilers);

}  // namespace tw::runner
