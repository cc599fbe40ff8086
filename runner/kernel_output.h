#pragma once

#include "runner/launch/descriptor.h"

namespace tw::runner {

/// While it lives, what a kernel of this process prints goes elsewhere than to stdout.
class KernelOutput {
 public:
  enum class To { Stderr, Nowhere };

  explicit KernelOutput(To destination);
  ~KernelOutput();
  KernelOutput(const KernelOutput&) = delete;
  KernelOutput& operator=(const KernelOutput&) = delete;

 private:
  launch::Descriptor original_;
};

}  // namespace tw::runner
