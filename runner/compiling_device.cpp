#include "runner/compiling_device.h"

#include "compiler/source/error.h"
#include "runner/control_kernel.h"
#include "runner/cpu/own_process_session.h"
#include "runner/session.h"
#include "runner/worker_process.h"
#include "runner/worker_toolchain.h"

namespace tw::runner {
namespace {

class WorkerSession final : public Session {
 public:
  WorkerSession(Request opening, DeviceOptions options, const ControlKernel& control, const SharedTensors& initial)
      : opening_(std::move(opening)),
        options_(std::move(options)),
        control_(control),
        initial_(initial),
        results_(initial.params()) {}

  Outcome run(const Program& program, double timeout_seconds) override {
    const Request request = loading(Request::Kind::Run, program);
    const bool worker_is_used = worker_ != nullptr;
    Outcome outcome = ask(request, timeout_seconds);
    // An earlier kernel may have damaged the worker, or it was killed while idle. Only a fresh one's failure counts.
    if (worker_is_used && !outcome.ok() && outcome.status != Status::Timeout && !outcome.failed_assert)
      outcome = ask(request, timeout_seconds);
    return with_guards_checked(outcome);
  }

  std::optional<Outcome> run_again(double timeout_seconds) override {
    return with_guards_checked(ask({.kind = Request::Kind::RunAgain}, timeout_seconds));
  }

  const SharedTensors& results() const override { return results_; }

  Outcome load(const Program& program, double timeout_seconds) override {
    return ask(loading(Request::Kind::Load, program), timeout_seconds);
  }

  Outcome time(int count, double timeout_seconds) override {
    return with_guards_checked(ask({.kind = Request::Kind::Time, .count = count}, timeout_seconds));
  }

  bool has_control() override { return control_.program() != nullptr; }

  Outcome time_control(int count, double timeout_seconds) override {
    const Program* control = control_.program();
    if (control == nullptr) return {};
    return ask(
        {.kind = Request::Kind::Control, .image = control->binary.image, .recipe = control->recipe, .count = count},
        timeout_seconds);
  }

  // A profiler changes how kernels run, so it gets a worker that never takes a time.
  Outcome count(const Program& program, double timeout_seconds) override {
    constexpr double kTimeoutsForAllPasses = 3;
    if (!opening_.device.target.is_cuda()) return Session::count(program, timeout_seconds);
    worker_.reset();
    try {
      Outcome outcome = run(program, timeout_seconds);
      if (outcome.ok()) outcome = ask({.kind = Request::Kind::Count}, kTimeoutsForAllPasses * timeout_seconds);
      worker_.reset();
      return outcome.ok() ? outcome : Outcome{.message = "profiling failed: " + outcome.message};
    } catch (const Error& error) {
      return {.message = error.cause() + (error.hint().empty() ? "" : "; " + error.hint())};
    }
  }

 private:
  static Request loading(Request::Kind kind, const Program& program) {
    return {.kind = kind, .image = program.binary.image, .recipe = program.recipe, .library = program.library};
  }

  Outcome with_guards_checked(const Outcome& outcome) {
    const auto stray = outcome.ok() ? initial_.find_stray_write(results_) : std::nullopt;
    if (!stray) return outcome;
    worker_.reset();
    return {.status = Status::Wrong, .message = *stray};
  }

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
    return {.message = reply.message,
            .samples_us = reply.samples_us,
            .conditions = reply.conditions,
            .counters = reply.counters,
            .untimed_us = reply.untimed_us};
  }

  Request opening_;
  DeviceOptions options_;
  const ControlKernel& control_;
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
        toolchain_(open_device_toolchain(info_.target, options)),
        control_(info_.target, *toolchain_) {}

  const DeviceInfo& info() const override { return info_; }

  std::string toolchain_identity() const override { return toolchain_->identity(); }

  CompiledKernel generate(const language::Kernel& kernel, const language::Arguments& arguments) const override {
    return compile(kernel, arguments, {.target = info_.target});
  }

  Program build(const CompiledKernel& kernel) const override { return program_of(kernel, build_source(kernel.source)); }

  toolchain::Binary build_source(const std::string& source) const override { return toolchain_->build(source); }

  std::unique_ptr<Session> start(const SharedTensors& initial) const override {
    const Cache cache = info_.target.is_cuda() ? options_.gpu_cache() : options_.cpu_cache();
    if (options_.in_own_process && !info_.target.is_cuda())
      return start_in_own_process(info_.target.processors, initial, cache);
    Request opening{
        .kind = Request::Kind::Open, .cache = cache, .device = info_, .ordinal = ordinal_, .params = initial.params()};
    return std::make_unique<WorkerSession>(std::move(opening), options_, control_, initial);
  }

 private:
  DeviceInfo info_;
  int ordinal_;
  DeviceOptions options_;
  std::unique_ptr<toolchain::Toolchain> toolchain_;
  ControlKernel control_;
};

}  // namespace

std::unique_ptr<Device> make_compiling_device(DeviceInfo info, int ordinal, const DeviceOptions& options) {
  return std::make_unique<CompilingDevice>(std::move(info), ordinal, options);
}

}  // namespace tw::runner
