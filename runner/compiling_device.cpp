#include "runner/compiling_device.h"

#include "runner/cpu/own_process_session.h"
#include "runner/session.h"
#include "runner/worker_process.h"
#include "runner/worker_toolchain.h"

namespace tw::runner {
namespace {

class WorkerSession final : public Session {
 public:
  WorkerSession(Request opening, DeviceOptions options, const SharedTensors& initial)
      : opening_(std::move(opening)), options_(std::move(options)), initial_(initial), results_(initial.params()) {}

  Outcome run(const Program& program, double timeout_seconds) override {
    const Request request{.kind = Request::Kind::Run, .image = program.binary.image, .recipe = program.recipe};
    const bool worker_is_used = worker_ != nullptr;
    Outcome outcome = ask(request, timeout_seconds);
    // An earlier kernel may have damaged the worker, or it was killed while idle. Only a fresh one's failure counts.
    if (worker_is_used && !outcome.ok() && outcome.status != Status::Timeout && !outcome.failed_assert)
      outcome = ask(request, timeout_seconds);
    if (!outcome.ok()) return outcome;

    if (const auto stray = initial_.find_stray_write(results_)) {
      worker_.reset();
      return {.status = Status::Wrong, .message = *stray};
    }
    return outcome;
  }

  const SharedTensors& results() const override { return results_; }

  Outcome load(const Program& program, double timeout_seconds) override {
    return ask({.kind = Request::Kind::Load, .image = program.binary.image, .recipe = program.recipe}, timeout_seconds);
  }

  Outcome time(int count, double timeout_seconds) override {
    return ask({.kind = Request::Kind::Time, .count = count}, timeout_seconds);
  }

 private:
  Outcome ask(const Request& request, double timeout_seconds) {
    // Held here and put back only after success, so that every other way out kills the worker.
    std::unique_ptr<WorkerProcess> worker = std::move(worker_);
    if (!worker) {
      worker = std::make_unique<WorkerProcess>(options_, std::vector{initial_.descriptor(), results_.descriptor()});
      worker->require(opening_);
    }
    const std::variant<Reply, Outcome> answer = worker->ask(request, timeout_seconds);
    if (const auto* failure = std::get_if<Outcome>(&answer)) return *failure;
    const auto& reply = std::get<Reply>(answer);
    if (reply.kind != Reply::Kind::Done) {
      return {.status = reply.kind == Reply::Kind::StrayWrite ? Status::Wrong : Status::Crashed,
              .message = reply.message,
              .failed_assert = reply.kind == Reply::Kind::FailedAssert};
    }
    worker_ = std::move(worker);
    return {.samples_us = reply.samples_us};
  }

  Request opening_;
  DeviceOptions options_;
  const SharedTensors& initial_;
  SharedTensors results_;
  std::unique_ptr<WorkerProcess> worker_;
};

class CompilingDevice final : public Device {
 public:
  CompilingDevice(DeviceInfo info, int ordinal, const DeviceOptions& options)
      : info_(std::move(info)),
        ordinal_(ordinal),
        options_(options),
        toolchain_(info_.target.is_cuda() ? open_toolchain_in_workers(info_.target, options)
                                          : toolchain::open_toolchain(info_.target, options.interruption)) {}

  const DeviceInfo& info() const override { return info_; }

  std::string toolchain_identity() const override { return toolchain_->identity(); }

  CompiledKernel generate(const language::Kernel& kernel, const language::Arguments& arguments) const override {
    return compile(kernel, arguments, {.target = info_.target});
  }

  Program build(const CompiledKernel& kernel) const override { return program_of(kernel, build_source(kernel.source)); }

  toolchain::Binary build_source(const std::string& source) const override { return toolchain_->build(source); }

  std::unique_ptr<Session> start(const SharedTensors& initial) const override {
    if (options_.in_own_process && !info_.target.is_cuda())
      return start_in_own_process(info_.target.processors, initial);
    Request opening{.kind = Request::Kind::Open, .device = info_, .ordinal = ordinal_, .params = initial.params()};
    return std::make_unique<WorkerSession>(std::move(opening), options_, initial);
  }

 private:
  DeviceInfo info_;
  int ordinal_;
  DeviceOptions options_;
  std::unique_ptr<toolchain::Toolchain> toolchain_;
};

}  // namespace

std::unique_ptr<Device> make_compiling_device(DeviceInfo info, int ordinal, const DeviceOptions& options) {
  return std::make_unique<CompilingDevice>(std::move(info), ordinal, options);
}

}  // namespace tw::runner
