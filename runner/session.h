#pragma once

#include <map>
#include <optional>

#include "runner/device.h"
#include "runner/outcome.h"
#include "runner/shared_tensors.h"

namespace tw::runner {

/// One device's way of running programs on one set of tensors. Methods throw Interrupted, and Error if the machine is
/// at fault. A session stays usable whatever a program does.
class Session {
 public:
  virtual ~Session() = default;

  /// Lets a slow device run only some blocks, and take the rest of these params from the answer, which must outlive it.
  virtual void allow_sampling(const std::map<size_t, tensors::TensorView>& /*answer*/) {}
  /// Lets it do so too for these params, which have no answer: the rest comes from interpreting the program.
  virtual void allow_sampling_of_scratch(const std::vector<size_t>& /*params*/) {}

  /// Runs a program once from the initial contents. It is Wrong only if it wrote where it must not.
  virtual Outcome run(const Program& program, double timeout_seconds) = 0;

  /// As `run`, for the program that has just run, with whatever that left in its scratch and its globals. Nothing on
  /// a device that keeps no such state.
  virtual std::optional<Outcome> run_again(double /*timeout_seconds*/) { return std::nullopt; }

  /// After a `run` that was Ok, the tensors that it wrote. The inputs are not there.
  virtual const SharedTensors& results() const = 0;

  /// Turns back to a program whose `run` was Ok, to time it.
  virtual Outcome load(const Program& program, double timeout_seconds) { return run(program, timeout_seconds); }

  /// Takes `count` samples of the program whose `run` or `load` was last Ok.
  virtual Outcome time(int count, double timeout_seconds) = 0;

  /// Whether the device has a control kernel. The first call may have to build it.
  virtual bool has_control() { return false; }

  /// Takes `count` samples of the control kernel. After a failure, `time` needs another `run` or `load`.
  virtual Outcome time_control(int /*count*/, double /*timeout_seconds*/) { return {}; }

  /// The hardware's counters for a program whose `run` was Ok; or, in an outcome that is Ok all the same, why there are
  /// none. Afterwards `time` needs another `run` or `load`.
  virtual Outcome count(const Program& /*program*/, double /*timeout_seconds*/) {
    return {.message = "only a GPU has them"};
  }
};

}  // namespace tw::runner
