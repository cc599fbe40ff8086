#pragma once

#include <optional>
#include <variant>

#include "runner/launch/descriptor.h"
#include "runner/messages.h"
#include "runner/outcome.h"
#include "runner/toolchain/child_process.h"

namespace tw::runner {

/// A running worker, as the process that started it sees it. It is killed with this object.
class WorkerProcess {
 public:
  /// `tensor_files` are its kInitialDescriptor and kResultsDescriptor, or none. Throws Error.
  WorkerProcess(const DeviceOptions& options, const std::vector<int>& tensor_files);

  /// The reply; or, if the worker died or was late, an Outcome that says so, after which it is of no more use.
  /// Throws Interrupted, and Error if the reply is a MachineFault.
  std::variant<Reply, Outcome> ask(const Request& request, double timeout_seconds);

  /// For a request that runs no kernel, so that any failure is the machine's. Throws Error and Interrupted.
  Reply require(const Request& request);

 private:
  Interruption interruption_;
  launch::Descriptor channel_;
  std::optional<toolchain::ChildProcess> process_;
};

}  // namespace tw::runner
