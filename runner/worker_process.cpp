#include "runner/worker_process.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "compiler/source/error.h"
#include "runner/worker.h"

namespace tw::runner {
namespace {

constexpr double kStartSeconds = 120;  // A driver that has to wake its GPUs first is slow.

bool brings_a_program(const Request& request) {
  return request.kind == Request::Kind::Run || request.kind == Request::Kind::Load;
}

}  // namespace

WorkerProcess::WorkerProcess(const DeviceOptions& options, const std::vector<int>& tensor_files)
    : interruption_(options.interruption), program_(options.worker_program), tensor_files_(tensor_files) {
  start();
}

void WorkerProcess::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error({}, fmt::format("cannot start a worker: {}", std::strerror(errno)));
  }
  channel_ = launch::Descriptor(ends[0]);
  const launch::Descriptor far_end(ends[1]);
  // Whatever a kernel prints goes to stderr: stdout may be a JSON document.
  toolchain::Command command{.arguments = {program_, std::string(kWorkerArgument)},
                             .descriptors = {STDERR_FILENO, STDERR_FILENO, far_end.get()},
                             .interruption = interruption_};
  command.descriptors.insert(command.descriptors.end(), tensor_files_.begin(), tensor_files_.end());
  process_.emplace(command);
}

std::variant<Reply, Outcome> WorkerProcess::ask(const Request& request, double timeout_seconds) {
  std::variant<Reply, Outcome> answer = ask_once(request, timeout_seconds);
  if (process_->killed_from_outside()) answer = ask_successor(request, timeout_seconds);
  if (request.kind == Request::Kind::Open) opening_ = request;
  if (brings_a_program(request)) loading_ = request;
  return answer;
}

std::variant<Reply, Outcome> WorkerProcess::ask_successor(const Request& request, double timeout_seconds) {
  const auto is_done = [](const std::variant<Reply, Outcome>& answer) {
    return std::holds_alternative<Reply>(answer) && std::get<Reply>(answer).kind == Reply::Kind::Done;
  };
  start();
  if (opening_) {
    if (auto answer = ask_once(*opening_, kStartSeconds); !is_done(answer)) return answer;
  }
  if (loading_ && !brings_a_program(request)) {
    if (auto answer = ask_once(*loading_, timeout_seconds); !is_done(answer)) return answer;
  }
  return ask_once(request, timeout_seconds);
}

std::variant<Reply, Outcome> WorkerProcess::ask_once(const Request& request, double timeout_seconds) {
  interruption_.throw_if_requested();
  const toolchain::Deadline deadline = toolchain::deadline_in(timeout_seconds);
  bool in_time = true;
  const auto room = [&] { return in_time = toolchain::await_room(channel_.get(), deadline, interruption_); };
  const auto input = [&] { return in_time = toolchain::await_input(channel_.get(), deadline, interruption_); };
  const std::optional<Reply> reply =
      send(channel_.get(), request, room) ? receive_reply(channel_.get(), input) : std::nullopt;
  if (!in_time) {
    return Outcome{.status = Status::Timeout, .message = fmt::format("no result after {:.3g} s", timeout_seconds)};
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
  const std::variant<Reply, Outcome> answer = ask(request, kStartSeconds);
  if (const auto* failure = std::get_if<Outcome>(&answer)) {
    throw Error({}, "cannot start a worker: " + failure->message);
  }
  return std::get<Reply>(answer);
}

}  // namespace tw::runner
