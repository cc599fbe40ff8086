#include "runner/reference_device.h"

#include <cstdio>

#include "compiler/ir/inliner.h"
#include "compiler/source/error.h"
#include "runner/reference/interpreter.h"
#include "runner/session.h"
#include "runner/toolchain/child_process.h"

namespace tw::runner {
namespace {

class InterpreterSession final : public Session {
 public:
  InterpreterSession(const SharedTensors& initial, Interruption interruption)
      : initial_(initial), results_(initial.params()), interruption_(interruption) {}

  Outcome run(const Program& program, double timeout_seconds) override {
    const std::vector<tensors::TensorView> views = results_.start_from(initial_);
    const toolchain::Deadline deadline = toolchain::deadline_in(timeout_seconds);
    const reference::Limits limits{.time = std::chrono::duration<double>(timeout_seconds),
                                   .poll = [this] { interruption_.throw_if_requested(); }};
    const auto print = [](const std::string& line) { std::fputs((line + "\n").c_str(), stderr); };
    std::optional<reference::Interpreter> interpreter;
    try {
      interpreter.emplace(whole_program(program.traced), views, reference::Options{.limits = limits, .print = print});
      interpreter->run();
    } catch (const Error& error) {
      if (interpreter && interpreter->failed_assert()) {
        return {.status = Status::Crashed, .message = report_of(*interpreter->failed_assert()), .failed_assert = true};
      }
      const bool late = toolchain::Deadline::clock::now() >= deadline;
      return {.status = late ? Status::Timeout : Status::Crashed, .message = error.what()};
    }
    return {};
  }

  const SharedTensors& results() const override { return results_; }

  Outcome time(int /*count*/, double /*timeout_seconds*/) override {
    throw Error({}, "the reference device cannot time a kernel", "use it to check or run one");
  }

 private:
  const SharedTensors& initial_;
  SharedTensors results_;
  Interruption interruption_;
};

class ReferenceDevice final : public Device {
 public:
  ReferenceDevice(DeviceInfo info, Interruption interruption) : info_(std::move(info)), interruption_(interruption) {}

  const DeviceInfo& info() const override { return info_; }

  std::string toolchain_identity() const override { return "none"; }

  CompiledKernel generate(const language::Kernel& kernel, const language::Arguments& arguments) const override {
    return compile_without_passes(kernel, arguments, info_.target);
  }

  Program build(const CompiledKernel& kernel) const override {
    return {.params = tensors::parameters_of(whole_program(kernel.traced.module)), .traced = kernel.traced.module};
  }

  std::unique_ptr<Session> start(const SharedTensors& initial) const override {
    return std::make_unique<InterpreterSession>(initial, interruption_);
  }

 private:
  DeviceInfo info_;
  Interruption interruption_;
};

}  // namespace

std::unique_ptr<Device> make_reference_device(DeviceInfo info, Interruption interruption) {
  return std::make_unique<ReferenceDevice>(std::move(info), interruption);
}

}  // namespace tw::runner
