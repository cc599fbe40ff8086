#pragma once

#include <mutex>
#include <optional>

#include "runner/device.h"

namespace tw::runner {

/// A fixed program that keeps every processor's multiply-add units busy and takes no tensor. Its time changes only when
/// the machine does.
class ControlKernel {
 public:
  /// The toolchain must outlive it.
  ControlKernel(Target target, const toolchain::Toolchain& toolchain)
      : target_(std::move(target)), toolchain_(toolchain) {}

  /// Builds it on the first call; null if that failed. May be called from many threads. Throws Interrupted.
  const Program* program() const;

 private:
  Target target_;
  const toolchain::Toolchain& toolchain_;
  mutable std::mutex mutex_;
  mutable bool tried_ = false;
  mutable std::optional<Program> program_;
};

const char* control_source(const Target& target);
launch::Step control_step(const Target& target);
/// Of one run.
double control_operations(const Target& target);

}  // namespace tw::runner
