#include "tests/tuner/scripted_device.h"

#include "runner/session.h"

namespace tw::tuner {
namespace {

class ScriptedSession final : public runner::Session {
 public:
  ScriptedSession(const ScriptedDevice& device, std::unique_ptr<runner::Session> reference)
      : device_(device), reference_(std::move(reference)) {}

  runner::Outcome run(const runner::Program& program, double timeout_seconds) override {
    size_ = program.recipe.steps.at(0).blocks;
    const runner::Status status = device_.on_run(size_);
    if (status != runner::Status::Ok) return {.status = status, .message = "as scripted"};
    return reference_->run(program, timeout_seconds);
  }

  runner::Outcome load(const runner::Program& program, double /*timeout_seconds*/) override {
    size_ = program.recipe.steps.at(0).blocks;
    return {};
  }

  const runner::SharedTensors& results() const override { return reference_->results(); }

  runner::Outcome time(int count, double /*timeout_seconds*/) override {
    ++device_.timings;
    return {.samples_us = std::vector<double>(count, device_.time_us(size_))};
  }

 private:
  const ScriptedDevice& device_;
  std::unique_ptr<runner::Session> reference_;
  int64_t size_ = 0;
};

}  // namespace

ScriptedDevice::ScriptedDevice()
    : description{.name = "cpu", .model = "Scripted", .target = cpu_target(16), .timing_method = "scripted"},
      reference_(runner::open_device("reference")) {}

CompiledKernel ScriptedDevice::generate(const language::Kernel& kernel, const language::Arguments& arguments) const {
  CompiledKernel compiled = reference_->generate(kernel, arguments);
  const int64_t size = std::get<int64_t>(arguments.at(arguments.contains("block") ? "block" : "step").value);
  on_generate(size);
  compiled.source += preamble;
  compiled.entries = {{.blocks = size}};
  return compiled;
}

runner::Program ScriptedDevice::build(const CompiledKernel& kernel) const {
  ++builds;
  ++building;
  on_build(kernel.entries.at(0).blocks);
  runner::Program program = reference_->build(kernel);
  program.recipe = runner::recipe_of(kernel);
  --building;
  return program;
}

std::unique_ptr<runner::Session> ScriptedDevice::start(const runner::SharedTensors& initial) const {
  ++sessions;
  return std::make_unique<ScriptedSession>(*this, reference_->start(initial));
}

}  // namespace tw::tuner
