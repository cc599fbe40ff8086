#pragma once

#include "runner/emulator/program.h"

namespace tw::emulator {

/// What a launch leaves to its kernel.
struct Settled {
  const Kernel& kernel;
  Extent cluster;
  int registers;
};

/// Throws Fault if a driver would refuse the launch.
Settled settle(const Program& program, const Launch& launch);

}  // namespace tw::emulator
