#include "runner/worker_process.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "compiler/source/error.h"
#include "runner/worker.h"

namespace tw::runner {

WorkerProcess::WorkerProcess(const DeviceOptions& options, const std::vector<int>& tensor_files)
    : interruption_(options.interruption) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error({}, fmt::format("cannot start a worker: {}", std::strerror(errno)));
  }
  channel_ = launch::Descriptor(ends[0]);
  const launch::Descriptor far_end(ends[1]);
  // Whatever a kernel prints goes to stderr: stdout may be a JSON document.
  toolchain::Command command{.arguments = {options.worker_program, std::string(kWorkerArgument)},
                             .descriptors = {STDERR_FILENO, STDERR_FILENO, far_end.get()}};
  command.descriptors.insert(command.descriptors.end(), tensor_files.begin(), tensor_files.end());
  process_.emplace(command);
}

std::variant<Reply, Outcome> WorkerProcess::ask(const Request& request, double timeout_seconds) {
  interruption_.throw_if_requested();
  std::optional<Reply> reply;
  if (send(channel_.get(), request)) {
    if (!toolchain::await_input(channel_.get(), toolchain::deadline_in(timeout_seconds), interruption_)) {
      return Outcome{.status = Status::Timeout, .message = fmt::format("no result after {:.3g} s", timeout_seconds)};
    }
    reply = receive_reply(channel_.get());
  }
  if (!reply) {
    const std::string ending = process_->finish(toolchain::deadline_in(1));
    // A signal that was sent to every process of a job is not the kernel's doing.
    interruption_.throw_if_requested();
    return Outcome{.status = Status::Crashed,
                   .message = "the worker ended with " + (ending.empty() ? "exit status 0" : ending)};
  }
  if (reply->kind == Reply::Kind::MachineFault) throw Error({}, reply->message, reply->hint);
  return *reply;
}

Reply WorkerProcess::require(const Request& request) {
  constexpr double kStartSeconds = 120;  // A driver that has to wake its GPUs first is slow.
  const std::variant<Reply, Outcome> answer = ask(request, kStartSeconds);
  if (const auto* failure = std::get_if<Outcome>(&answer)) {
    throw Error({}, "cannot start a worker: " + failure->message);
  }
  return std::get<Reply>(answer);
}

}  // namespace tw::runner
