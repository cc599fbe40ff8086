#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "runner/device.h"
#include "runner/outcome.h"

namespace tw::tuner {

/// The reference device, which really computes outputs, with times and faults that a test decides.
/// It knows a candidate by its argument `block` or `step`.
class ScriptedDevice final : public runner::Device {
 public:
  ScriptedDevice();

  const runner::DeviceInfo& info() const override { return description; }
  std::string toolchain_identity() const override { return toolchain; }
  CompiledKernel generate(const language::Kernel& kernel, const language::Arguments& arguments) const override;
  runner::Program build(const CompiledKernel& kernel) const override;
  std::unique_ptr<runner::Session> start(const runner::SharedTensors& initial) const override;

  runner::DeviceInfo description;
  std::string toolchain = "scripted 1";
  std::string preamble;  ///< Added to the generated code.
  std::function<void(int64_t)> on_generate = [](int64_t /*size*/) {};
  std::function<void(int64_t)> on_build = [](int64_t /*size*/) {};
  std::function<runner::Status(int64_t)> on_run = [](int64_t /*size*/) { return runner::Status::Ok; };
  /// By default a larger size is much slower.
  std::function<double(int64_t)> time_us = [](int64_t size) { return static_cast<double>(size * size); };

  mutable std::atomic<int> builds = 0;
  mutable std::atomic<int> building = 0;
  mutable std::atomic<int> sessions = 0;
  mutable std::atomic<int> timings = 0;

 private:
  std::unique_ptr<runner::Device> reference_;
};

}  // namespace tw::tuner
