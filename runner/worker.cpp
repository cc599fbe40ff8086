#include "runner/worker.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include "compiler/source/error.h"
#include "runner/cpu/cpu_executor.h"
#include "runner/cuda/cuda_executor.h"
#include "runner/cuda/gpus.h"
#include "runner/kernel_output.h"
#include "runner/launch/failed_assert.h"
#include "runner/messages.h"

namespace tw::runner {
namespace {

class Server {
 public:
  Reply answer(const Request& request) {
    const bool runs_kernel = request.kind != Request::Kind::ListGpus && request.kind != Request::Kind::Build &&
                             request.kind != Request::Kind::Open;
    try {
      return carry_out(request);
    } catch (const Error& error) {
      return {.kind = Reply::Kind::MachineFault, .message = error.cause(), .hint = error.hint()};
    } catch (const BuildFailure& failure) {
      return {.kind = Reply::Kind::KernelFault, .message = failure.what()};
    } catch (const launch::FailedAssert& failure) {
      return {.kind = Reply::Kind::FailedAssert, .message = failure.what()};
    } catch (const launch::Failure& failure) {
      return {.kind = runs_kernel ? Reply::Kind::KernelFault : Reply::Kind::MachineFault, .message = failure.what()};
    }
  }

 private:
  Reply carry_out(const Request& request) {
    switch (request.kind) {
      case Request::Kind::ListGpus:
#if TILEWRIGHT_CUDA
        return {.gpus = query_gpus(request.cache)};
#else
        throw Error({}, "Tilewright was built without the CUDA toolkit");
#endif
      case Request::Kind::Build:
        return {.binary = toolchain::open_toolchain(request.device.target)->build(request.source)};
      case Request::Kind::Open: open(request); break;
      case Request::Kind::Run:
      case Request::Kind::RunAgain: {
        const std::string name = request.kind == Request::Kind::Run ? load(request) : "";
        if (const auto stray = executor_->run()) return {.kind = Reply::Kind::StrayWrite, .message = *stray};
        return {.message = name};
      }
      case Request::Kind::Load: load(request); break;
      case Request::Kind::Time: {
        const KernelOutput output(KernelOutput::To::Nowhere);
        return {.samples_us = executor_->time(request.count),
                .untimed_us = executor_->untimed_us(),
                .conditions = executor_->conditions()};
      }
      case Request::Kind::Control:
        return {.samples_us = executor_->time_control(request.image, request.recipe, request.count)};
      case Request::Kind::Count: {
        const KernelOutput output(KernelOutput::To::Nowhere);
        return {.counters = executor_->count()};
      }
    }
    return {};
  }

  /// Gives the name of a library.
  std::string load(const Request& request) {
    if (request.library.variant >= 0) return executor_->load_library(request.library);
    executor_->load(request.image, request.recipe);
    return {};
  }

  void open(const Request& request) {
    initial_.emplace(request.params, launch::Descriptor(kInitialDescriptor), false);
    results_.emplace(request.params, launch::Descriptor(kResultsDescriptor), true);
#if TILEWRIGHT_CUDA
    if (request.device.target.is_cuda()) {
      executor_ = make_cuda_executor(request.ordinal, request.device.timing_method, *initial_, *results_, request.cache,
                                     request.device.id);
      return;
    }
#endif
    executor_ = make_cpu_executor(request.device.target.processors, *initial_, *results_, request.cache);
  }

  std::optional<SharedTensors> initial_;
  std::optional<SharedTensors> results_;
  std::unique_ptr<Executor> executor_;
};

/// Ends the process, even in the middle of a hung kernel, once the other end of the channel closes.
/// The lifeline of a ChildProcess does so too, but not in a sandbox that lacks O_ASYNC.
[[noreturn]] void exit_with_parent() {
  pollfd channel{.fd = kChannelDescriptor, .events = POLLRDHUP};
  while (poll(&channel, 1, -1) <= 0) {
  }
  _exit(0);
}

}  // namespace

int worker_main() {
  struct stat channel {};
  if (fstat(kChannelDescriptor, &channel) != 0 || !S_ISSOCK(channel.st_mode)) {
    std::fputs("error: a worker cannot be started by hand\n", stderr);
    return 2;
  }
  prctl(PR_SET_NAME, "tune-worker");
  std::signal(SIGPIPE, SIG_IGN);             // A kernel that prints is not to blame if nobody reads.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // A kernel may crash after it prints, and a worker ends by being killed.
  std::thread(exit_with_parent).detach();

  Server server;
  while (const std::optional<Request> request = receive_request(kChannelDescriptor)) {
    const Reply reply = server.answer(*request);
    if (!send(kChannelDescriptor, reply)) break;
  }
  return 0;
}

}  // namespace tw::runner
