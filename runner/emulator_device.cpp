#include "runner/emulator_device.h"

#include <fmt/core.h>

#include <cstdio>

#include "compiler/ir/inliner.h"
#include "compiler/ir/traverse.h"
#include "compiler/source/error.h"
#include "compiler/tile/effects.h"
#include "runner/check/workspace.h"
#include "runner/compiling_device.h"
#include "runner/emulated_run.h"
#include "runner/reference/interpreter.h"
#include "runner/session.h"
#include "runner/toolchain/child_process.h"

namespace tw::runner {
namespace {

/// For one launch of a check: a few seconds.
constexpr int64_t kBudget = 40'000'000;

struct OutOfTime {};

class EmulatorSession final : public Session {
 public:
  EmulatorSession(const SharedTensors& initial, DeviceOptions options)
      : initial_(initial), results_(initial.params()), options_(std::move(options)) {}

  void allow_sampling(const std::map<size_t, tensors::TensorView>& answer) override { answer_ = answer; }
  void allow_sampling_of_scratch(const std::vector<size_t>& params) override { scratch_ = params; }

  Outcome run(const Program& program, double timeout_seconds) override {
    std::map<size_t, tensors::TensorView> answer = answer_;
    const std::optional<check::Workspace> interpreted = scratch_.empty() ? std::nullopt : interpret(program);
    for (const size_t param : scratch_) {
      if (interpreted) answer[param] = (*interpreted)[param];
    }

    // The time is for each cluster, so that it stops a hang and not a large grid.
    toolchain::Deadline deadline = toolchain::deadline_in(timeout_seconds);
    const emulator::Options options{.seed = options_.seed,
                                    .budget = kBudget,
                                    .on_cluster_end = [&] { deadline = toolchain::deadline_in(timeout_seconds); },
                                    .print = [](const std::string& text) { std::fputs(text.c_str(), stderr); },
                                    .poll =
                                        [&] {
                                          options_.interruption.throw_if_requested();
                                          if (toolchain::Deadline::clock::now() >= deadline) throw OutOfTime();
                                        }};
    try {
      return emulate(program, results_.start_from(initial_), options, answer, scratch_);
    } catch (const OutOfTime&) {
      return {.status = Status::Timeout,
              .message = fmt::format("the emulator did not finish a block in {:.0f} s", timeout_seconds)};
    }
  }

  const SharedTensors& results() const override { return results_; }

  Outcome time(int /*count*/, double /*timeout_seconds*/) override {
    throw Error({}, "the emulator cannot time a kernel", "use it to check or run one");
  }

 private:
  /// Nothing if the interpreter stops. The emulator then runs every block, and reports the fault in its own way.
  std::optional<check::Workspace> interpret(const Program& program) const {
    std::vector<size_t> written;
    for (size_t param = 0; param < program.params.size(); ++param) {
      if (program.params[param].role != tensors::Role::Input) written.push_back(param);
    }
    check::Workspace workspace(initial_.views(), written);
    const reference::Limits limits{.poll = [this] { options_.interruption.throw_if_requested(); }};
    try {
      reference::Interpreter(whole_program(program.traced), workspace.views(), {.limits = limits}).run();
    } catch (const Error&) {
      return std::nullopt;
    }
    return workspace;
  }

  const SharedTensors& initial_;
  SharedTensors results_;
  DeviceOptions options_;
  std::map<size_t, tensors::TensorView> answer_;
  std::vector<size_t> scratch_;
};

std::vector<std::vector<size_t>> written_by_each_launch(const ir::Function& function) {
  std::vector<std::vector<size_t>> written;
  for_each_stmt(function.body, [&](const ir::Stmt& stmt) {
    if (stmt.as<ir::Launch>() == nullptr) return;
    const tile::Effects effects = tile::effects_of(stmt);
    std::vector<size_t>& params = written.emplace_back();
    for (size_t param = 0; param < function.params.size(); ++param) {
      if (effects.writes(function.params[param])) params.push_back(param);
    }
  });
  return written;
}

class EmulatorDevice final : public Device {
 public:
  EmulatorDevice(DeviceInfo info, const DeviceOptions& options)
      : builder_(make_compiling_device(std::move(info), 0, options)), options_(options) {}

  const DeviceInfo& info() const override { return builder_->info(); }

  std::string toolchain_identity() const override { return builder_->toolchain_identity(); }

  CompiledKernel generate(const language::Kernel& kernel, const language::Arguments& arguments) const override {
    return compile(kernel, arguments, {.target = info().target, .line_directives = true});
  }

  Program build(const CompiledKernel& kernel) const override {
    Program program = builder_->build(kernel);
    program.written = written_by_each_launch(whole_program(kernel.traced.module));
    program.traced = kernel.traced.module;
    return program;
  }

  std::unique_ptr<Session> start(const SharedTensors& initial) const override {
    return std::make_unique<EmulatorSession>(initial, options_);
  }

 private:
  std::unique_ptr<Device> builder_;
  DeviceOptions options_;
};

}  // namespace

std::vector<DeviceInfo> describe_emulators() {
  std::vector<DeviceInfo> all;
  for (const int capability : {80, 90}) {
    const Target target = cuda_target(capability);
    all.push_back({.name = "emulator:" + target.name, .model = "PTX emulator", .target = target});
  }
  return all;
}

std::unique_ptr<Device> make_emulator_device(DeviceInfo info, const DeviceOptions& options) {
  return std::make_unique<EmulatorDevice>(std::move(info), options);
}

}  // namespace tw::runner
