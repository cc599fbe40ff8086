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
  /// `tensor_files` are its kInitialDescriptor and kResultsDescriptor, or none; they must stay open. Throws Error.
  WorkerProcess(const DeviceOptions& options, const std::vector<int>& tensor_files);

  /// The reply; or, if the worker died or was late, an Outcome that says so, after which it is of no more use. One that
  /// was killed from outside is first replaced once, and its successor is opened and loaded as it was.
  /// Throws Interrupted, and Error if the reply is a MachineFault.
  std::variant<Reply, Outcome> ask(const Request& request, double timeout_seconds);

  /// For a request that runs no kernel, so that any failure is the machine's. Throws Error and Interrupted.
  Reply require(const Request& request);

 private:
  void start();
  std::variant<Reply, Outcome> ask_once(const Request& request, double timeout_seconds);
  std::variant<Reply, Outcome> ask_successor(const Request& request, double timeout_seconds);

  Interruption interruption_;
  std::string program_;
  std::vector<int> tensor_files_;
  std::optional<Request> opening_;
  std::optional<Request> loading_;  ///< The last Run or Load.
  launch::Descriptor channel_;
  std::optional<toolchain::ChildProcess> process_;
};

}  // namespace tw::runner
